-- How many patients of each arm remain after each step. A step of one outcome alone names that outcome.
select
    1 as step_order,
    {{ hdps_cast("'In the supplied cohort'", 'text') }} as step,
    arm,
    {{ hdps_cast('null', 'text') }} as outcome,
    count(*) as patients,
    {{ hdps_cast('0', 'bigint') }} as removed
from {{ ref('hdps_cohort') }}
group by arm
