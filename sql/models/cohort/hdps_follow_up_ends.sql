-- When and why each entry's follow-up ends, unless an outcome comes first, for each way in which outcomes are followed.
-- Of several reasons on one day, the first below is given. Observation that lasts as long as anyone's has ended with
-- the data, and so with the study.
{% set follow_ups = hdps_follow_ups() %}
{{ hdps_config(enabled=hdps_design().is_followed) }}

with entries as (
    select
        cohort.entry_key,
        cohort.start_key,
        facts.death_day,
        facts.last_day as cohort_last_day,
        observation.last_day as observed_day,
        {{ hdps_day_number('cohort.index_date') }} + observation.last_day as observed_until
    from {{ ref('hdps_cohort') }} as cohort
    inner join {{ ref('hdps_entry_facts') }} as facts on cohort.start_key = facts.start_key
    inner join {{ ref('hdps_observation') }} as observation on cohort.start_key = observation.start_key
),

data_end as (
    select max(observed_until) as day_number
    from entries
)

{% for follow_up in follow_ups %}
    {% set as_treated = follow_up.design == 'as_treated' %}
    {% set last_day = 'facts.cohort_last_day' if loop.first else hdps_earliest([
        'facts.observed_day', follow_up.days | int if follow_up.days is not none else none, 'stops.last_day' if as_treated else none,
    ]) %}
    {{ 'union all' if not loop.first }}
    select
        {{ follow_up.key }} as follow_up_key,
        facts.entry_key,
        {{ last_day }} as last_day,
        {% for step in hdps_follow_up_steps(follow_up, last_day) if follow_ups | length > 1 %}
            coalesce({{ step.condition }}, false) and
        {% endfor %}
        1 = 1 as is_followed,
        {% set reason %}
            case
                when {{ last_day }} = facts.death_day then 'death'
                {% if follow_up.days is not none %}
                    when {{ last_day }} = {{ follow_up.days | int }} then 'end of window'
                {% endif %}
                when {{ last_day }} = facts.observed_day and facts.observed_until = data_end.day_number then 'end of study'
                when {{ last_day }} = facts.observed_day then 'end of observation'
                {% if as_treated %}
                    when {{ last_day }} = stops.last_day and stops.is_switch then 'switch'
                {% endif %}
                else '{{ 'discontinuation' if as_treated else 'censored' }}'
            end
        {% endset %}
        {{ hdps_cast(reason, 'text') }} as ended_by
    from entries as facts
    cross join data_end
    {% if as_treated %}
        left join {{ ref('hdps_treatment_stops') }} as stops
            on facts.start_key = stops.start_key and stops.follow_up_key = {{ follow_up.key }}
    {% endif %}
{% endfor %}
