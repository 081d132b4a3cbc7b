-- Each dimension's distinct codes as they were written, with what the checks need to know about their records.
-- Cleaning these few codes, and not the many records, keeps text functions off the event rows.
{{ hdps_config() }}
{% for name, dimension in hdps_dimensions().items() %}
    {% set code = 'code_number' if hdps_joins_by_number(dimension) else 'raw_code' %}
    {% set copies = 'abs(copies)' if dimension.signed_columns else 'copies' %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal(name) }} as dimension,
        {{ 'code_system' if dimension.system else "'' as code_system" }},
        {{ code if code == 'raw_code' else hdps_cast(code, 'text') ~ ' as raw_code' }},
        {{ hdps_date_range('event_date', dimension) }},
        count(*) as records,
        {{ 'count(*) - count(event_date)' if dimension.date else 0 }} as undated,
        {{ hdps_count_if(hdps_is_miscounted(copies)) if dimension.count or hdps_has_own_records() else 0 }} as miscounted
    from {{ ref('hdps_stg_records') }}
    where dimension = {{ hdps_literal(name) }}
    group by {{ 'code_system, ' if dimension.system }}{{ code }}
{% else %}
    {{ hdps_no_rows(
        dimension='text', code_system='text', raw_code='text', first_date='date', last_date='date', first_ordinary_date='date',
        records='bigint', undated='bigint', miscounted='bigint'
    ) }}
{% endfor %}
