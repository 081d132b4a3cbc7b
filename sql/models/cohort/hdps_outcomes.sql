-- Outcomes, stored sparsely. An entry without a row is at risk, has no event, and has its whole follow-up.
{{ hdps_config() }}
{% set is_followed, names = hdps_design().is_followed, hdps_outcome_names() %}
{% set stated = hdps_outcome_settings().items() | rejectattr('1.is_followed') | list %}
{% if is_followed %}
    select
        outcome,
        entry_key,
        is_at_risk,
        {{ hdps_cast('case when is_at_risk then 1 else 0 end', 'double') }} as outcome_value,
        {{ hdps_cast('case when is_at_risk then event_days end', 'double') }} as follow_up_days,
        false as is_competing
    from {{ ref('hdps_events') }}
{% endif %}
{% if stated %}
    {{ 'union all' if is_followed }}
    select
        stated.outcome,
        cohort.entry_key,
        true as is_at_risk,
        stated.outcome_value,
        stated.follow_up_days,
        stated.is_competing
    from (
        {% for name, outcome in stated %}
            {{ 'union all' if not loop.first }}
            select
                {{ hdps_literal(name) }} as outcome,
                {{ hdps_supplied_outcome(outcome, names) }}
        {% endfor %}
    ) as stated
    inner join {{ ref('hdps_cohort') }} as cohort on stated.patient_id = cohort.patient_id
    inner join {{ ref('hdps_follow_up') }} as follow_up on cohort.entry_key = follow_up.entry_key
    where
        stated.is_measured = 1 or stated.outcome_value = 1 or stated.is_competing
        or stated.follow_up_days != follow_up.follow_up_days or follow_up.ends_in_death
{% endif %}
