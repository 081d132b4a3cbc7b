-- How many patients of each compared arm remain after each rule. Those who started several drugs on one day,
-- and have no arm, are counted under each of them until they are removed.
{% set cohort = hdps_cohort_settings() %}
{{ hdps_config(enabled=hdps_design().is_screened) }}

with stopped as (
    select
        coalesce(entries.arm, {{ hdps_arm_of('uses.list_key') if cohort.arms else 'null' }}) as arm,
        entries.last_step
    from {{ ref('hdps_eligibility') }} as entries
    {% if cohort.arms %}
        left join {{ ref('hdps_study_drug_days') }} as uses
            on
                case when entries.arm is null then entries.patient_id end = uses.patient_id
                and entries.index_date = uses.event_date
    {% endif %}
),

counted as (
    select
        arm,
        last_step,
        count(*) as patients
    from stopped
    group by arm, last_step
),

steps as (
    {{ hdps_step_rows() }}
)

select
    steps.step_order,
    steps.step,
    arms.arm,
    {{ hdps_sum('case when counted.last_step >= steps.step_order then counted.patients else 0 end') }} as patients,
    {{ hdps_sum('case when counted.last_step = steps.step_order - 1 then counted.patients else 0 end') }} as removed
from steps
cross join {{ ref('hdps_arms') }} as arms
left join counted on arms.arm = counted.arm
group by steps.step_order, steps.step, arms.arm
