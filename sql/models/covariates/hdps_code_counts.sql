-- The one scan of the events: how often each entry has each code inside its window.
{{ hdps_no_rows(entry_key='integer', code_key='integer', records='integer') }}
{% for name, dimension in hdps_dimensions().items() %}
    union all
    select
        records.entry_key,
        lookup.code_key,
        {{ hdps_cast('count(distinct records.event_date)' if dimension.distinct_days else 'count(*)', 'integer') }}
            as records
    from ({{ hdps_window_records(dimension) }}) as records
    inner join (
        select
            code_map.code_system,
            code_map.raw_code,
            codes.code_key
        from {{ ref('hdps_code_map') }} as code_map
        inner join {{ ref('hdps_codes') }} as codes
            on code_map.dimension = codes.dimension and code_map.code = codes.code
        where code_map.dimension = {{ hdps_literal(name) }}
    ) as lookup on {{ hdps_same_raw_code(dimension, 'records', 'lookup') }}
    group by records.entry_key, lookup.code_key
{% endfor %}
