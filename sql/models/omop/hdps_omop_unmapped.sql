-- Records with concept 0, which are left out, among each arm's records in the window. A dimension that has no
-- such record at all has no rows here, and its scan ends at once.
{{ hdps_config(enabled=true if var('omop', none) else false) }}

{% for name, dimension in hdps_dimensions_with('is_concept').items() %}
    {% set has_any %}
        select dimension from {{ ref('hdps_raw_codes') }}
        where dimension = {{ hdps_literal(name) }} and raw_code is null
    {% endset %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_cast(hdps_literal(name), 'text') }} as dimension,
        arms.arm,
        arms.arm_key,
        counted.records,
        counted.unmapped
    from (
        select
            cohort.arm_key,
            count(*) as records,
            count(*) - count(records.{{ 'code_number' if hdps_joins_by_number(dimension) else 'raw_code' }}) as unmapped
        from {{ ref('hdps_windowed_records') }} as records
        inner join {{ hdps_cohort_if(has_any) }} as cohort on records.entry_key = cohort.entry_key
        where records.dimension = {{ hdps_literal(name) }}
        group by cohort.arm_key
    ) as counted
    inner join {{ ref('hdps_arms') }} as arms on counted.arm_key = arms.arm_key
{% else %}
    {{ hdps_no_rows(dimension='text', arm='text', arm_key='integer', records='bigint', unmapped='bigint') }}
{% endfor %}
