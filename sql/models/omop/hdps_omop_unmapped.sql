-- Records with concept 0, which are left out, among each arm's records in the window. A dimension that has no
-- such record at all has no rows here, and its scan ends at once.
{{ config(enabled=true if var('omop', none) else false) }}
{{ hdps_no_rows(dimension='text', arm='text', arm_key='integer', records='bigint', unmapped='bigint') }}
{% for name, dimension in hdps_dimensions().items() if dimension.get('is_concept') %}
    {% set days_before = hdps_days_between('records.event_date', 'cohort.index_date') %}
    union all
    select
        {{ hdps_literal(name) }} as dimension,
        arms.arm,
        arms.arm_key,
        counted.records,
        counted.unmapped
    from (
        select
            entered.arm_key,
            count(*) as records,
            count(*) - count(entered.raw_number) as unmapped
        from (
            select
                cohort.arm_key,
                records.raw_number,
                {{ days_before }} as days_before
            from ({{ hdps_records(dimension) }}) as records
            inner join (
                select entries.*
                from {{ ref('hdps_cohort') }} as entries
                cross join (
                    select distinct dimension from {{ ref('hdps_raw_codes') }}
                    where dimension = {{ hdps_literal(name) }} and raw_code is null
                ) as has_any
            ) as cohort on records.patient_id = cohort.patient_id
            {{ hdps_join_first() }}
        ) as entered
        where {{ hdps_in_windows(dimension, hdps_windows(name, dimension), 'entered.days_before') }}
        group by entered.arm_key
    ) as counted
    inner join {{ ref('hdps_arms') }} as arms on counted.arm_key = arms.arm_key
{% endfor %}
