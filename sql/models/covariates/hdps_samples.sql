-- A sample is the patients of one target and the comparator who are at risk of one outcome.
with outcomes as (
    {% for name in hdps_outcome_settings() %}
        {{ 'union all' if not loop.first }}
        select
            {{ hdps_literal(name) }} as outcome,
            {{ loop.index }} as place
    {% endfor %}
),

sizes as (
    select
        arm_key,
        count(*) as patients
    from {{ ref('hdps_cohort') }}
    group by arm_key
),

cases as (
    select
        outcome,
        arm_key,
        {{ hdps_count_if('is_at_risk') }} as events,
        {{ hdps_count_if('not is_at_risk') }} as not_at_risk
    from {{ ref('hdps_cases') }}
    group by outcome, arm_key
),

arms as (
    select
        arms.arm,
        arms.arm_key,
        outcomes.outcome,
        outcomes.place,
        coalesce(sizes.patients, 0) - coalesce(cases.not_at_risk, 0) as patients,
        coalesce(cases.events, 0) as events
    from {{ ref('hdps_arms') }} as arms
    cross join outcomes
    left join sizes on arms.arm_key = sizes.arm_key
    left join cases on arms.arm_key = cases.arm_key and outcomes.outcome = cases.outcome
)

select
    {{ hdps_cast('row_number() over (order by targets.arm_key, targets.place)', 'integer') }} as sample_key,
    targets.arm as target,
    comparators.arm as comparator,
    targets.outcome,
    targets.arm_key as target_key,
    targets.patients + comparators.patients as all_patients,
    targets.patients as all_exposed,
    targets.events + comparators.events as all_events
from arms as targets
inner join arms as comparators on targets.outcome = comparators.outcome
where targets.arm_key > 0 and comparators.arm_key = 0
