-- The entries of one target and the comparator, in no order.
select
    entry_key,
    patient_id,
    arm_key > 0 as is_treated
from {{ ref('hdps_cohort') }}
where arm_key in (0, {{ var('target_key') | int }})
