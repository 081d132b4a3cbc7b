-- The comparator's entries that are at risk of each outcome: those that a disease risk score is fitted in.
-- The var `risk_folds` names a table that puts each entry in a fold from 1 on, and `risk_outcome` keeps one outcome.
{{ hdps_config(enabled=var('risk_score', none) is not none) }}

with outcomes as (
    {% for name in hdps_outcome_settings() if name == var('risk_outcome', name) %}
        {{ 'union all' if not loop.first }}
        select {{ hdps_literal(name) }} as outcome
    {% endfor %}
)

select
    outcomes.outcome,
    cohort.entry_key,
    {{ 'folds.fold' if var('risk_folds', none) else '0' }} as fold,
    cases.entry_key is not null as is_event
from {{ ref('hdps_cohort') }} as cohort
cross join outcomes
left join {{ ref('hdps_cases') }} as cases on cohort.entry_key = cases.entry_key and outcomes.outcome = cases.outcome
{% if var('risk_folds', none) %}
    inner join {{ var('risk_folds') }} as folds on cohort.entry_key = folds.entry_key
{% endif %}
where cohort.arm_key = 0 and coalesce(cases.is_at_risk, true)
