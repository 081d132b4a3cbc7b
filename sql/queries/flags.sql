-- Who in a comparison has each covariate of the table `wanted`.
select
    counts.entry_key,
    wanted.place
from ({{ hdps_counts_with(ref('hdps_cohort'), ['arm_key']) }}) as counts
inner join {{ var('wanted') }} as wanted on counts.code_key = wanted.code_key
where counts.records >= wanted.min_count and counts.arm_key in (0, {{ var('target_key') | int }})
