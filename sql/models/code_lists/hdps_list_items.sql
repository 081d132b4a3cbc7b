-- The concepts that the code lists name on OMOP. One under `codes` or `except` brings its descendants.
{{ hdps_config(enabled=hdps_is_used('hdps_list_items')) }}
{% set groups = {} %}
{% for name, scan in hdps_scans(hdps_code_lists()).items() if scan.dimension.domain %}
    {% set descends = scan.dimension.domain != 'cohort' %}
    {% for part in scan.parts %}
        {% do groups.update({
            (part.key, part.number, descends, false, false): part.codes | list,
            (part.key, part.number, descends, false, true): part['except'] | list,
        }) %}
        {% for item in part.concepts %}
            {% set flags = (descends and item.get('descendants', true), item.get('mapped', false), item.get('excluded', false)) %}
            {% do groups.setdefault((part.key, part.number) + flags, []).append(item.id) %}
        {% endfor %}
    {% endfor %}
{% endfor %}

{{ hdps_concept_items(groups, 'list_key', 'part_number') }}
