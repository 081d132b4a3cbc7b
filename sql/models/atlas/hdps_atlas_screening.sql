-- How many persons remain after each step inside the definitions of each arm. These steps lead the attrition
-- table, so the last is numbered 0. A rule that an arm does not have removes nobody from it.
{% set arms, steps = hdps_atlas_arms(), hdps_atlas_arm_steps() %}
{{ hdps_config(enabled=arms | length > 0) }}

with steps as (
    {{ hdps_no_rows(step_order='integer', step='text', arm='text', cohort_id='integer', rules_applied='integer') }}
    {% for step in steps %}
        {% set step_order = loop.index - loop.length %}
        {% for arm, definitions in arms.items() %}
            {% for definition in definitions %}
                union all
                select
                    {{ step_order }} as step_order,
                    {{ hdps_literal(step.name) }} as step,
                    {{ hdps_literal(arm) }} as arm,
                    {{ definition.id | int }} as cohort_id,
                    {{ step.applied.get(definition.id, 0) }} as rules_applied
            {% endfor %}
        {% endfor %}
    {% endfor %}
),

counted as (
    select
        steps.step_order,
        steps.step,
        steps.arm,
        count(distinct progress.person_id) as patients
    from steps
    inner join {{ ref('hdps_arms') }} as arms on steps.arm = arms.arm
    left join {{ ref('hdps_atlas_progress') }} as progress
        on steps.cohort_id = progress.cohort_id and steps.rules_applied <= progress.rules_met
    group by steps.step_order, steps.step, steps.arm
)

select
    step_order,
    step,
    arm,
    patients,
    coalesce(lag(patients) over (partition by arm order by step_order) - patients, 0) as removed
from counted
