-- Each code as it was written in the plain dimensions that code lists read. Where hdps_raw_codes has a dimension's
-- codes as text already, its records are not read again.
{% set dimensions = hdps_list_dimensions() %}
{{ hdps_config(enabled=dimensions | length > 0) }}

{% for name, dimension in dimensions.items() %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal('standard ' ~ name) }} as scan,
        {{ hdps_literal(name) }} as dimension,
        written.code_system,
        written.raw_code,
        written.first_date,
        written.last_date,
        written.first_ordinary_date,
        written.records
    from (
        {% if dimension.candidates and dimension.code_type == 'text' %}
            select * from {{ ref('hdps_raw_codes') }}
            where dimension = {{ hdps_literal(name) }}
        {% else %}
            select
                {{ 'code_system' if dimension.system else "'' as code_system" }},
                raw_code,
                {{ hdps_date_range('event_date', dimension) }},
                count(*) as records
            from {{ ref('hdps_standing_records') }}
            where dimension = {{ hdps_literal(name) }}
            group by {{ 'code_system, ' if dimension.system }}raw_code
        {% endif %}
    ) as written
    where written.raw_code is not null
{% endfor %}
