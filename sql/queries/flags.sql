-- Who in a comparison has each covariate of the table `wanted`.
select
    counts.entry_key,
    wanted.place
from {{ ref('hdps_code_counts') }} as counts
inner join {{ var('wanted') }} as wanted on counts.code_key = wanted.code_key
inner join {{ ref('hdps_cohort') }} as cohort on counts.entry_key = cohort.entry_key
where counts.records >= wanted.min_count and cohort.arm_key in (0, {{ var('target_key') | int }})
