-- The entries that change an outcome's 2x2 tables: those with the event, and those not at risk of it.
-- For a continuous outcome the event is a value above the comparator's median, or at it if none is higher.
-- That median is of the comparator's patients who are inside at least one comparison.
{{ hdps_config() }}
{% set continuous = [] %}
{% for name, outcome in hdps_outcome_settings().items() if outcome.value is not none %}
    {% do continuous.append(name) %}
{% endfor %}

with outcomes as (
    select
        outcomes.outcome,
        outcomes.entry_key,
        outcomes.is_at_risk,
        outcomes.outcome_value,
        cohort.arm_key
    from {{ ref('hdps_outcomes') }} as outcomes
    inner join {{ ref('hdps_cohort') }} as cohort on outcomes.entry_key = cohort.entry_key
),

ordered as (
    select
        outcome,
        outcome_value,
        row_number() over (partition by outcome order by outcome_value) as place,
        count(*) over (partition by outcome) as patients
    from outcomes
    where
        outcome in ({{ hdps_literals(continuous) }}) and is_at_risk and arm_key = 0
        {% if hdps_is_used('hdps_outsiders') %}
            and entry_key not in (
                select outsiders.entry_key
                from {{ ref('hdps_outsiders') }} as outsiders
                cross join (select max(arm_key) as targets from {{ ref('hdps_arms') }}) as arms
                group by outsiders.entry_key, arms.targets
                having count(*) = arms.targets
            )
        {% endif %}
),

medians as (
    select
        outcome,
        avg(case when 2 * place between patients and patients + 2 then outcome_value end) as median_value,
        max(outcome_value) as highest_value
    from ordered
    group by outcome
)

select
    outcomes.outcome,
    outcomes.entry_key,
    outcomes.arm_key,
    outcomes.is_at_risk
from outcomes
left join medians on outcomes.outcome = medians.outcome
where
    not outcomes.is_at_risk
    or outcomes.outcome_value > coalesce(medians.median_value, 0)
    or outcomes.outcome_value = medians.highest_value
