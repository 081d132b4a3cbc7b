-- A file of the study, as it lies.
{% set files = '[' ~ hdps_literals(var('files')) ~ ']' %}
select *
{% if var('format') == 'parquet' %}
    from read_parquet({{ files }}, union_by_name = true)
{% elif var('has_untyped') %}
    from read_csv(
        {{ files }}, header = true, skip = 0, sample_size = -1, auto_type_candidates = ['DOUBLE', 'VARCHAR'],
        types = { {% for column in var('typed') %}{{ hdps_literal(column) }}: 'VARCHAR'{{ ', ' if not loop.last }}{% endfor %} }
    )
{% else %}
    from read_csv({{ files }}, header = true, skip = 0, all_varchar = true)
{% endif %}
