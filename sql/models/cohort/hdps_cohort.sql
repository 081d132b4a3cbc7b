-- The entries of the arms that are compared, numbered from 1 in the order of their ids.
select
    {{ hdps_cast('row_number() over (order by ' ~ hdps_id_order('supplied.patient_id') ~ ')', 'integer') }} as entry_key,
    supplied.patient_id,
    supplied.index_date,
    arms.arm,
    arms.arm_key
from {{ ref('hdps_stg_cohort') }} as supplied
inner join {{ ref('hdps_treatments') }} as treatments on supplied.treatment = treatments.treatment
inner join {{ ref('hdps_arms') }} as arms on treatments.arm = arms.arm
