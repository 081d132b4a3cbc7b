-- Outcomes, stored sparsely. An entry without a row is at risk, has no event, and has its whole follow-up.
{{ hdps_config() }}
{% set is_followed, names = hdps_design().is_followed, hdps_outcome_names() %}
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
{% for name, outcome in hdps_outcome_settings().items() if not outcome.is_followed %}
    {{ 'union all' if is_followed or not loop.first }}
    select
        {{ hdps_literal(name) }} as outcome,
        {{ hdps_supplied_outcome(outcome, names) }}
{% endfor %}
