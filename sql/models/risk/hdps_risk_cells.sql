-- Each code's 2x2 table with the outcome: among everybody, where `left_out` is 0, and without each fold.
{{ hdps_config(enabled=var('risk_score', none) is not none) }}

with folds as (
    select
        outcome,
        fold,
        count(*) as patients,
        {{ hdps_count_if('is_event') }} as events
    from {{ ref('hdps_risk_entries') }}
    group by outcome, fold
),

training as (
    select
        folds.*,
        numbers.left_out
    from folds
    inner join (
        select fold as left_out from {{ ref('hdps_risk_entries') }}
        union distinct
        select 0 as left_out
    ) as numbers on numbers.left_out = 0 or folds.fold != numbers.left_out
),

margins as (
    select
        outcome,
        left_out,
        {{ hdps_sum('patients') }} as all_patients,
        {{ hdps_sum('events') }} as all_events
    from training
    group by outcome, left_out
),

by_fold as (
    select
        entries.outcome,
        entries.fold,
        counts.code_key,
        count(*) as patients,
        {{ hdps_count_if('entries.is_event') }} as events
    from {{ ref('hdps_code_counts') }} as counts
    inner join {{ ref('hdps_risk_entries') }} as entries on counts.entry_key = entries.entry_key
    group by entries.outcome, entries.fold, counts.code_key
)

select
    margins.outcome,
    margins.left_out,
    by_fold.code_key,
    margins.all_patients,
    margins.all_events,
    {{ hdps_sum('by_fold.patients') }} as patients,
    {{ hdps_sum('by_fold.events') }} as events
from by_fold
inner join training on by_fold.outcome = training.outcome and by_fold.fold = training.fold
inner join margins on training.outcome = margins.outcome and training.left_out = margins.left_out
group by margins.outcome, margins.left_out, by_fold.code_key, margins.all_patients, margins.all_events
