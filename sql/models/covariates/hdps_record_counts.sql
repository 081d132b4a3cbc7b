-- What became of each dimension's records: how many each arm has, and how many of those are inside a window, excluded
-- or without a group. The row without an arm is that of ids outside the compared arms.
-- This reads the events again, so the runner builds it only for `check`, or when hdps_suspect_dimensions has a row.
-- dbt and the scripts always build it, so there it covers only the dimensions that are listed in that model.
{{ hdps_config() }}
{% set only_doubts = var('only_doubts', hdps_is_unstaged()) %}

{% for name, dimension in hdps_dimensions().items() %}
    {% set is_suspect %}
        select dimension from {{ ref('hdps_suspect_dimensions') if only_doubts }} where dimension = {{ hdps_literal(name) }}
    {% endset %}
    {% set has_no_group = 'coalesce(codes.is_unmapped and not codes.is_excluded, true)' %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_cast(hdps_literal(name), 'text') }} as dimension,
        recorded.arm,
        recorded.records,
        recorded.patients,
        recorded.first_date,
        recorded.last_date,
        {{ 'recorded.records - recorded.dated' if dimension.date else 0 }} as undated,
        coalesce(windowed.records, 0) as in_window,
        coalesce(windowed.excluded, 0) as excluded,
        coalesce(windowed.unmapped, 0) as unmapped,
        coalesce(windowed.blank, 0) as blank
    from (
        select
            cohort.arm,
            {{ hdps_sum('by_patient.records') }} as records,
            {{ hdps_sum('by_patient.dated') }} as dated,
            count(by_patient.patient_id) as patients,
            min(by_patient.first_date) as first_date,
            max(by_patient.last_date) as last_date
        from (
            select
                patient_id,
                count(*) as records,
                count(event_date) as dated,
                min(event_date) as first_date,
                max(event_date) as last_date
            from {{ ref('hdps_standing_records') }}
            where
                dimension = {{ hdps_literal(name) }}
                {{ 'and ' ~ hdps_has_rows(is_suspect) if only_doubts }}
            group by patient_id
        ) as by_patient
        left join {{ ref('hdps_cohort') }} as cohort on by_patient.patient_id = cohort.patient_id
        group by cohort.arm
    ) as recorded
    left join (
        select
            cohort.arm,
            count(*) as records,
            {{ hdps_count_if('codes.is_excluded') }} as excluded,
            {{ hdps_count_if('records.note is null' if dimension.text else has_no_group) }} as unmapped,
            {{ hdps_count_if('records.note is null' if dimension.text else 'codes.full_code is null') }} as blank
        from {{ ref('hdps_windowed_records') }} as records
        inner join {{ hdps_cohort_if(is_suspect) if only_doubts else ref('hdps_cohort') }} as cohort
            on records.entry_key = cohort.entry_key
        left join (
            select distinct code_system, raw_code, full_code, is_excluded, is_unmapped  -- noqa: LT09
            from {{ ref('hdps_code_map') }}
            where dimension = {{ hdps_literal(name) }}
        ) as codes on {{ hdps_has_code(dimension, 'codes') }}
        where records.dimension = {{ hdps_literal(name) }}
        group by cohort.arm
    ) as windowed on recorded.arm = windowed.arm
{% else %}
    {{ hdps_no_rows(
        dimension='text', arm='text', records='bigint', patients='bigint', first_date='date', last_date='date',
        undated='bigint', in_window='bigint', excluded='bigint', unmapped='bigint', blank='bigint'
    ) }}
{% endfor %}
