-- The concepts that the code lists name on OMOP. One under `codes` or `except` brings its descendants.
{{ config(enabled=true if var('omop', none) else false) }}
{% set rows = [] %}
{% for name, scan in hdps_scans(hdps_code_lists()).items() if scan.dimension.get('domain') %}
    {% set descends = 0 if scan.dimension.domain == 'cohort' else 1 %}
    {% for part in scan.parts %}
        {% for code in part.codes %}{% do rows.append((part.key, part.number, code | int, descends, 0, 0)) %}{% endfor %}
        {% for code in part['except'] %}{% do rows.append((part.key, part.number, code | int, descends, 0, 1)) %}{% endfor %}
        {% for item in part.concepts %}
            {% do rows.append((
                part.key, part.number, item.id | int, descends if item.get('descendants', true) else 0,
                1 if item.get('mapped') else 0, 1 if item.get('excluded') else 0
            )) %}
        {% endfor %}
    {% endfor %}
{% endfor %}

select distinct
    list_key,
    part_number,
    {{ hdps_cast('concept_id', 'bigint') }} as concept_id,
    descends = 1 as takes_descendants,
    maps = 1 as takes_mapped,
    excludes = 1 as is_excluded
from (
    values
    {{ (rows or [(0, 0, 0, 0, 0, 0)]) | join(',\n    ') }}
) as items (list_key, part_number, concept_id, descends, maps, excludes)
where list_key > 0
