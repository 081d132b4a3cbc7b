-- How many persons of the whole CDM remain after each step of each definition.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}

select
    steps.cohort_id,
    steps.cohort_name,
    steps.rules_applied,
    steps.step,
    count(progress.person_id) as patients
from {{ ref('hdps_atlas_steps') }} as steps
left join {{ ref('hdps_atlas_progress') }} as progress
    on steps.cohort_id = progress.cohort_id and steps.rules_applied <= progress.rules_met
group by steps.cohort_id, steps.cohort_name, steps.rules_applied, steps.step
