-- The dimensions whose records need a second look: no code is as common as `min_matched`, some records have no date,
-- or over 2% have no group in the user's map. Any other dimension passes the checks on these without another scan.
{{ hdps_config() }}
with commonest as (
    select
        variants.source_dimension as dimension,
        max(seen.patients) as patients
    from (
        select
            code_key,
            sum(patients) as patients
        from {{ ref('hdps_histogram') }}
        group by code_key
    ) as seen
    inner join {{ ref('hdps_codes') }} as codes on seen.code_key = codes.code_key
    inner join {{ ref('hdps_code_variants') }} as variants on codes.dimension = variants.dimension
    group by variants.source_dimension
),

totals as (
    select
        dimension,
        sum(records) as all_records,
        sum(undated) as undated
    from {{ ref('hdps_raw_codes') }}
    group by dimension
),

-- This is summed apart from the totals. DuckDB 2.0 takes any sum over a left join to be 0 in a comparison, if it can
-- tell beforehand that no row of the right side passes its filter.
unmapped as (
    select
        written.dimension,
        sum(written.records) as unmapped_records
    from {{ ref('hdps_raw_codes') }} as written
    inner join {{ ref('hdps_code_map') }} as codes
        on written.dimension = codes.dimension and written.code_system = codes.code_system and written.raw_code = codes.raw_code
    where codes.is_unmapped and not codes.is_excluded and codes.full_code is not null
    group by written.dimension
)

select
    settings.dimension,
    settings.min_matched,
    commonest.patients is null as is_empty
from {{ ref('hdps_dimension_settings') }} as settings
left join commonest on settings.dimension = commonest.dimension
left join totals on settings.dimension = totals.dimension
left join unmapped on settings.dimension = unmapped.dimension
where
    settings.has_candidates
    and (
        coalesce(commonest.patients, 0) < settings.min_matched * (select count(*) from {{ ref('hdps_cohort') }})
        or totals.undated > 0
        or (settings.min_mapped > 0 and 50 * unmapped.unmapped_records > totals.all_records)
    )
