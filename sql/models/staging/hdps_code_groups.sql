-- The mapping tables: the groups to which a full code belongs, each once. Where case means nothing, the first of a
-- group's spellings in byte order stands for them all.
{{ hdps_config(enabled=hdps_is_used('hdps_code_groups')) }}
{% set first_spelling = 'min(' ~ hdps_bytewise('code_group') ~ ') over (partition by upper(code_group))' %}
{{ hdps_no_rows(dimension='text', comparable_code='text', code_group='text') }}
{% for name, dimension in hdps_dimensions_with('map').items() %}
    {% set group = hdps_trim(hdps_column(dimension.map.get('group', 'group'), 'text')) %}
    union all
    select distinct
        {{ hdps_literal(name) }} as dimension,
        comparable_code,
        {{ first_spelling if hdps_coding(dimension).case_sensitive == false else 'code_group' }} as code_group
    from ({{ hdps_table_rows(name, dimension, 'map', {'code_group': group}) }}) as mapped
    where comparable_code != '' and code_group != ''
{% endfor %}
