-- For each outcome that is a date: those who had it before follow-up, and so are not at risk, and those who
-- have it during follow-up, with the first such day. The first and the last day of follow-up count.
-- Under `exclude_prior_days: 0` a record from before follow-up neither removes a patient nor counts.
-- Where outcomes are followed in different ways, those whom an outcome's own follow-up leaves out are not at risk either.
{% set follow_ups = hdps_follow_ups() %}
{% set lists = hdps_code_lists(['outcomes']) %}
{% set keeping = lists | selectattr('first_day', 'eq', 0) | list %}
{{ hdps_config(enabled=hdps_design().is_followed) }}

with dated as (
    {{ hdps_no_rows(outcome='text', start_key='integer', is_prior='integer', event_day='integer') }}
    {% if lists %}
        union all
        select
            case list_key
                {% for list in lists %}
                    when {{ list.key }} then {{ hdps_literal(list.name) }}
                {% endfor %}
            end as outcome,
            start_key,
            case when list_key in ({{ hdps_list_keys(keeping) }}) then 0 when days_before > 0 then 1 else 0 end as is_prior,
            first_day_after as event_day
        from {{ ref('hdps_list_hits') }}
        where list_key in ({{ hdps_list_keys(lists) }})
    {% endif %}
    {% for name, outcome in hdps_outcome_settings().items() if outcome.event_date %}
        {% set day = hdps_outcome_names()[outcome.event_date] %}
        {% set start_day = hdps_follow_up_settings(outcome.follow_up).start_day | int %}
        union all
        select
            {{ hdps_literal(name) }} as outcome,
            cohort.start_key,
            case when {{ day }} < {{ start_day }} then 1 else 0 end as is_prior,
            {{ hdps_cast(day, 'integer') }} as event_day
        from {{ ref('hdps_cohort') }} as cohort
        inner join {{ ref('hdps_stg_cohort') }} as supplied on cohort.patient_id = supplied.patient_id
        where {{ day }} is not null
    {% endfor %}
    {% for name, outcome in hdps_outcome_settings().items() if outcome.death %}
        union all
        select
            {{ hdps_literal(name) }} as outcome,
            start_key,
            0 as is_prior,
            death_day as event_day
        from {{ ref('hdps_entry_facts') }}
        where death_day is not null
    {% endfor %}
),

followed as (
    {% for follow_up in follow_ups if follow_up.outcomes %}
        {% set names = [] %}
        {% for name in follow_up.outcomes %}{% do names.append(hdps_literal(name)) %}{% endfor %}
        {{ 'union all' if not loop.first }}
        select
            {{ follow_up.key }} as follow_up_key,
            {{ hdps_cast('outcome', 'text') }} as outcome
        from {{ hdps_numbers(names, 'outcome') }}
    {% endfor %}
),

found as (
    select
        dated.outcome,
        cohort.entry_key,
        dated.is_prior as is_left_out,
        dated.event_day
    from dated
    inner join followed on dated.outcome = followed.outcome
    inner join {{ ref('hdps_cohort') }} as cohort on dated.start_key = cohort.start_key
    inner join {{ ref('hdps_follow_up_ends') }} as ends
        on cohort.entry_key = ends.entry_key and followed.follow_up_key = ends.follow_up_key
    where dated.is_prior = 1 or dated.event_day <= ends.last_day
    union all
    select
        followed.outcome,
        ends.entry_key,
        1 as is_left_out,
        {{ hdps_cast('null', 'integer') }} as event_day
    from {{ ref('hdps_follow_up_ends') }} as ends
    inner join followed on ends.follow_up_key = followed.follow_up_key
    where not ends.is_followed
)

select
    outcome,
    entry_key,
    max(is_left_out) = 0 as is_at_risk,
    min(event_day) as event_days
from found
group by outcome, entry_key
