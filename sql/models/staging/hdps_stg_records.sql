-- The records of every dimension in one table, under standard names and types. A row is one written code of one
-- patient. Nothing is cleaned, windowed or checked yet, and no later model reads a dimension's own table.
{% set dimensions = hdps_read_dimensions() %}
{% set further_columns = hdps_further_columns(dimensions) %}
{{ hdps_config(materialized='view', enabled=dimensions | length > 0) }}

{% for table in hdps_record_tables(dimensions) %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_cast(hdps_literal(table.name), 'text') }} as dimension,
        {{ hdps_id(table) }} as patient_id,
        {{ hdps_column(table.date, 'date') }} as event_date,
        coalesce({{ hdps_column(table.system, 'text') }}, '') as code_system,
        {{ hdps_column(table.code, 'text') }} as raw_code,
        {% for name, value in hdps_further_values(table, further_columns, dimensions).items() %}
            {{ value }} as {{ name }},
        {% endfor %}
        {{ hdps_column(table.count, 'double') if table.count else hdps_cast(1, 'double') }} as copies
    from {{ hdps_rows_of(table) }}
{% endfor %}
