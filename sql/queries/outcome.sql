-- One outcome for every entry of a comparison, in no order, with what its sparse table leaves unsaid.
-- An entry from outside the period in which both drugs were in use is at risk of no outcome.
-- A supplied time that reaches as far into the calendar as anyone's has ended with the study.
{% set outcome = hdps_outcome_settings()[var('outcome')] %}
{% set key, last_day = hdps_follow_up_key(var('outcome')), hdps_follow_up_settings(outcome.follow_up).days %}
{% set whole = hdps_cast('ends.last_day', 'double') if key else 'follow_up.follow_up_days' %}
{% set days = 'coalesce(outcomes.follow_up_days, ' ~ whole ~ ')' %}
{% set calendar_day = hdps_day_number('cohort.index_date') ~ ' + ' ~ days %}

select
    cohort.entry_key,
    {{ 'outsiders.entry_key is null' if hdps_is_used('hdps_outsiders') else 'true' }} as is_compared,
    coalesce(outcomes.is_at_risk, true) {{ 'and outsiders.entry_key is null' if hdps_is_used('hdps_outsiders') }} as is_at_risk,
    coalesce(outcomes.outcome_value, 0) as outcome_value,
    {{ days }} as follow_up_days,
    coalesce(outcomes.is_competing, {{ "ends.ended_by = 'death'" if key else 'follow_up.ends_in_death' }}) as is_competing,
    {% if outcome.is_followed %}
        ends.ended_by
    {% else %}
        case
            when outcomes.is_competing then 'competing event'
            {% if last_day is not none %}
                when {{ days }} >= {{ last_day | int }} then 'end of window'
            {% endif %}
            {% if hdps_design().is_dated %}
                when {{ calendar_day }} + 1 > max({{ calendar_day }}) over () then 'end of study'
            {% endif %}
            else 'censored'
        end as ended_by
    {% endif %}
from {{ ref('hdps_cohort') }} as cohort
inner join {{ ref('hdps_follow_up') }} as follow_up on cohort.entry_key = follow_up.entry_key
left join {{ ref('hdps_outcomes') }} as outcomes
    on cohort.entry_key = outcomes.entry_key and outcomes.outcome = {{ hdps_literal(var('outcome')) }}
{% if outcome.is_followed %}
    inner join {{ ref('hdps_follow_up_ends') }} as ends on cohort.entry_key = ends.entry_key and ends.follow_up_key = {{ key }}
{% endif %}
{% if hdps_is_used('hdps_outsiders') %}
    left join {{ ref('hdps_outsiders') }} as outsiders
        on cohort.entry_key = outsiders.entry_key and outsiders.target_key = {{ var('target_key') | int }}
{% endif %}
where cohort.arm_key in (0, {{ var('target_key') | int }})
