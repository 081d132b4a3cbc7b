-- Each spelling in the supplied treatment column, with the arm that it names.
{{ hdps_config(enabled=not hdps_cohort_settings().arms) }}
select
    treatment,
    {{ hdps_arm_label('treatment') }} as arm,
    count(*) as patients
from {{ ref('hdps_stg_cohort') }}
group by treatment
