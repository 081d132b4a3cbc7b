-- The mapping tables: the groups to which a full code belongs, each once.
{{ hdps_no_rows(dimension='text', comparable_code='text', code_group='text') }}
{% for name, dimension in hdps_dimensions().items() if dimension.map %}
    {% set code = hdps_listed_code(dimension, dimension.map) %}
    {% set group = hdps_trim(hdps_column(dimension.map.get('group', 'group'), 'text')) %}
    union all
    select distinct
        {{ hdps_literal(name) }} as dimension,
        {{ code }} as comparable_code,
        {{ group }} as code_group
    from {{ hdps_rows_of(dimension.map) }} and {{ code }} is not null and {{ group }} != ''
{% endfor %}
