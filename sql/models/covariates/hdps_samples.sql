-- A sample is the patients of one target and the comparator who are at risk of one outcome, and who entered
-- while both drugs were in use.
{{ hdps_config() }}
with outcomes as (
    {{ hdps_numbered_outcomes() }}
),

-- The target_key 0 stands for the whole cohort, and any other for those who are outside that comparison.
members as (
    select
        0 as target_key,
        entry_key,
        arm_key
    from {{ ref('hdps_cohort') }}
    {% if hdps_is_used('hdps_outsiders') %}
        union all
        select
            target_key,
            entry_key,
            arm_key
        from {{ ref('hdps_outsiders') }}
    {% endif %}
),

sizes as (
    select
        target_key,
        arm_key,
        count(*) as patients
    from members
    group by target_key, arm_key
),

cases as (
    select
        members.target_key,
        members.arm_key,
        cases.outcome,
        {{ hdps_count_if('cases.is_at_risk') }} as events,
        {{ hdps_count_if('not cases.is_at_risk') }} as not_at_risk
    from {{ ref('hdps_cases') }} as cases
    inner join members on cases.entry_key = members.entry_key
    group by members.target_key, members.arm_key, cases.outcome
),

at_risk as (
    select
        sizes.arm_key,
        sizes.target_key,
        outcomes.outcome,
        outcomes.place,
        case when sizes.target_key = 0 then 1 else -1 end as factor,
        sizes.patients as entries,
        sizes.patients - coalesce(cases.not_at_risk, 0) as patients,
        coalesce(cases.events, 0) as events
    from sizes
    cross join outcomes
    left join cases
        on sizes.target_key = cases.target_key and sizes.arm_key = cases.arm_key and outcomes.outcome = cases.outcome
)

select
    {{ hdps_cast('row_number() over (order by targets.arm_key, at_risk.place)', 'integer') }} as sample_key,
    targets.arm as target,
    comparators.arm as comparator,
    at_risk.outcome,
    targets.arm_key as target_key,
    {{ hdps_sum('at_risk.factor * at_risk.patients') }} as all_patients,
    {{ hdps_sum('case when at_risk.arm_key > 0 then at_risk.factor * at_risk.patients else 0 end') }} as all_exposed,
    {{ hdps_sum('at_risk.factor * at_risk.events') }} as all_events,
    {{ hdps_sum('at_risk.factor * at_risk.entries') }} as compared_patients,
    {{ hdps_sum('case when at_risk.arm_key > 0 then at_risk.factor * at_risk.entries else 0 end') }} as compared_exposed,
    {{ hdps_sum('case when at_risk.target_key > 0 then at_risk.patients else 0 end') }} as outside_patients,
    {{ hdps_sum('case when at_risk.target_key > 0 and at_risk.arm_key > 0 then at_risk.patients else 0 end') }} as outside_exposed
from {{ ref('hdps_arms') }} as targets
cross join {{ ref('hdps_arms') }} as comparators
cross join at_risk
where
    targets.arm_key > 0
    and comparators.arm_key = 0
    and at_risk.arm_key in (0, targets.arm_key)
    and at_risk.target_key in (0, targets.arm_key)
group by targets.arm_key, targets.arm, comparators.arm, at_risk.outcome, at_risk.place
