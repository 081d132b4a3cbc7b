select
    attrition.cohort_name as cohort,
    attrition.step,
    attrition.patients
from {{ ref('hdps_atlas_attrition') }} as attrition
order by attrition.cohort_id, attrition.rules_applied
