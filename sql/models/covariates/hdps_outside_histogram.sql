-- What the entries that a comparison leaves out have added to the other two histograms, so that it can be
-- subtracted again.
-- The rows with an empty outcome are of hdps_histogram, and the others of hdps_case_histogram.
{{ hdps_config(enabled=hdps_is_used('hdps_outside_histogram')) }}

with parts as (
    select
        target_key,
        entry_key,
        arm_key,
        {{ hdps_cast("''", 'text') }} as outcome,
        1 as patients,
        0 as events
    from {{ ref('hdps_outsiders') }}
    union all
    select
        outsiders.target_key,
        outsiders.entry_key,
        outsiders.arm_key,
        cases.outcome,
        case when cases.is_at_risk then 0 else -1 end as patients,
        case when cases.is_at_risk then 1 else 0 end as events
    from {{ ref('hdps_outsiders') }} as outsiders
    inner join {{ ref('hdps_cases') }} as cases on outsiders.entry_key = cases.entry_key
)

select
    parts.target_key,
    parts.outcome,
    counts.code_key,
    counts.records,
    parts.arm_key,
    {{ hdps_sum('parts.patients') }} as patients,
    {{ hdps_sum('parts.events') }} as events
from {{ ref('hdps_code_counts') }} as counts
inner join parts on counts.entry_key = parts.entry_key
group by parts.target_key, parts.outcome, counts.code_key, counts.records, parts.arm_key
