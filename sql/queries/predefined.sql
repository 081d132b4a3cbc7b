-- The predefined covariates of a comparison, in no order.
select predefined.*
from {{ ref('hdps_predefined') }} as predefined
inner join {{ ref('hdps_cohort') }} as cohort on predefined.entry_key = cohort.entry_key
where cohort.arm_key in (0, {{ var('target_key') | int }})
