-- Each sample's histogram: its two arms, less those not at risk and those outside the period of both drugs.
-- A selection that reads no outcome keeps those not at risk. The var `sample_key` keeps one sample alone,
-- or all from it to the var `last_sample_key`.
{{ hdps_config() }}
{% set is_whole = hdps_ranks_whole_comparisons() %}

with samples as (
    select
        sample_key,
        outcome,
        target_key
    from {{ ref('hdps_samples') }}
    {% if var('sample_key', 0) %}
        where sample_key between {{ var('sample_key') | int }} and {{ var('last_sample_key', var('sample_key')) | int }}
    {% endif %}
),

arms as (
    select
        samples.sample_key,
        histogram.code_key,
        histogram.records,
        histogram.arm_key,
        histogram.patients,
        0 as events
    from {{ ref('hdps_histogram') }} as histogram
    cross join samples
    where histogram.arm_key in (0, samples.target_key)
    union all
    select
        samples.sample_key,
        cases.code_key,
        cases.records,
        cases.arm_key,
        {{ 0 if is_whole else '-cases.not_at_risk' }} as patients,
        cases.events
    from {{ ref('hdps_case_histogram') }} as cases
    inner join samples on cases.outcome = samples.outcome
    where cases.arm_key in (0, samples.target_key)
    {% if hdps_is_used('hdps_outside_histogram') %}
        union all
        select
            samples.sample_key,
            outside.code_key,
            outside.records,
            outside.arm_key,
            -{{ "case when outside.outcome = '' then outside.patients else 0 end" if is_whole else 'outside.patients' }}
                as patients,
            -outside.events as events
        from {{ ref('hdps_outside_histogram') }} as outside
        inner join samples on outside.target_key = samples.target_key
        where outside.outcome in ('', samples.outcome)
    {% endif %}
)

select
    arms.sample_key,
    arms.code_key,
    arms.records,
    {{ hdps_sum('arms.patients') }} as patients,
    {{ hdps_sum('case when arms.arm_key > 0 then arms.patients else 0 end') }} as exposed,
    {{ hdps_sum('arms.events') }} as events
from arms
group by arms.sample_key, arms.code_key, arms.records
having sum(arms.patients) > 0
