-- Outcomes, stored sparsely. An entry without a row is at risk, has no event, and has its whole follow-up.
{% for name, outcome in hdps_outcome_settings().items() %}
    {% set value = hdps_outcome_column(outcome.event or outcome.value) %}
    {% set days = hdps_outcome_column(outcome.time) %}
    {% set competing = hdps_outcome_column(outcome.competing) %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal(name) }} as outcome,
        cohort.entry_key,
        true as is_at_risk,
        {{ value }} as outcome_value,
        {{ days }} as follow_up_days,
        coalesce({{ competing }} = 1, false) as is_competing
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_stg_cohort') }} as supplied on cohort.patient_id = supplied.patient_id
    inner join {{ ref('hdps_follow_up') }} as follow_up on cohort.entry_key = follow_up.entry_key
    {% if outcome.value is none %}
        where {{ value }} = 1 or {{ competing }} = 1 or {{ days }} != follow_up.follow_up_days
    {% endif %}
{% endfor %}
