-- One outcome for every entry of a comparison, in no order, with what its sparse table leaves unsaid.
-- An entry from outside the period in which both drugs were in use is at risk of no outcome.
select
    cohort.entry_key,
    coalesce(outcomes.is_at_risk, true) {{ 'and outsiders.entry_key is null' if hdps_is_used('hdps_outsiders') }} as is_at_risk,
    coalesce(outcomes.outcome_value, 0) as outcome_value,
    coalesce(outcomes.follow_up_days, follow_up.follow_up_days) as follow_up_days,
    coalesce(outcomes.is_competing, follow_up.ends_in_death) as is_competing
from {{ ref('hdps_cohort') }} as cohort
inner join {{ ref('hdps_follow_up') }} as follow_up on cohort.entry_key = follow_up.entry_key
left join {{ ref('hdps_outcomes') }} as outcomes
    on cohort.entry_key = outcomes.entry_key and outcomes.outcome = {{ hdps_literal(var('outcome')) }}
{% if hdps_is_used('hdps_outsiders') %}
    left join {{ ref('hdps_outsiders') }} as outsiders
        on cohort.entry_key = outsiders.entry_key and outsiders.target_key = {{ var('target_key') | int }}
{% endif %}
where cohort.arm_key in (0, {{ var('target_key') | int }})
