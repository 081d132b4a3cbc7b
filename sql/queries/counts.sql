-- Every count of a comparison, for simulations that select covariates again in memory.
select counts.*
from {{ ref('hdps_code_counts') }} as counts
inner join {{ ref('hdps_cohort') }} as cohort on counts.entry_key = cohort.entry_key
where cohort.arm_key in (0, {{ var('target_key') | int }})
