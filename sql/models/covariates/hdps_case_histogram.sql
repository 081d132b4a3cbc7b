-- The histogram again, over each outcome's cases alone, so that its size follows the events.
-- The outcomes are numbered while they are counted, since numbers are much faster to group by.
{{ hdps_config() }}
with outcomes as (
    {{ hdps_numbered_outcomes() }}
),

counted as (
    select
        outcomes.place,
        counts.code_key,
        counts.records,
        cases.arm_key,
        {{ hdps_count_if('cases.is_at_risk') }} as events,
        count(*) as patients
    from {{ ref('hdps_cases') }} as cases
    inner join outcomes on cases.outcome = outcomes.outcome
    inner join {{ ref('hdps_code_counts') }} as counts on cases.entry_key = counts.entry_key
    group by outcomes.place, counts.code_key, counts.records, cases.arm_key
)

select
    outcomes.outcome,
    counted.code_key,
    counted.records,
    counted.arm_key,
    counted.events,
    counted.patients - counted.events as not_at_risk
from counted
inner join outcomes on counted.place = outcomes.place
