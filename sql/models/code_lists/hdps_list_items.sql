-- The concepts that the code lists name on OMOP. One under `codes` or `except` brings its descendants.
{{ config(enabled=hdps_is_used('hdps_list_items')) }}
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

{{ hdps_no_rows(
    list_key='integer', part_number='integer', concept_id='bigint', takes_descendants='boolean', takes_mapped='boolean',
    is_excluded='boolean'
) }}
{% for (key, number, descends, maps, excludes), ids in groups.items() if ids %}
    union all
    select
        {{ key }} as list_key,
        {{ number }} as part_number,
        {{ hdps_cast('concept_id', 'bigint') }} as concept_id,
        {{ 'true' if descends else 'false' }} as takes_descendants,
        {{ 'true' if maps else 'false' }} as takes_mapped,
        {{ 'true' if excludes else 'false' }} as is_excluded
    from {{ hdps_numbers(ids | map('int') | unique | list, 'concept_id') }}
{% endfor %}
