-- The histogram again, over each outcome's cases alone, so that its size follows the events.
{{ hdps_config() }}
select
    cases.outcome,
    counts.code_key,
    counts.records,
    cases.arm_key,
    {{ hdps_count_if('cases.is_at_risk') }} as events,
    {{ hdps_count_if('not cases.is_at_risk') }} as not_at_risk
from {{ ref('hdps_code_counts') }} as counts
inner join {{ ref('hdps_cases') }} as cases on counts.entry_key = cases.entry_key
group by cases.outcome, counts.code_key, counts.records, cases.arm_key
