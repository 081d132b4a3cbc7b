-- Whether each possible entry has a record of each list inside the list's window, for all rules, histories and
-- outcomes in one scan. For an outcome it also has the first day with a record after the window.
-- A record of an undated dimension is inside every window. A record that needs a second counts through
-- hdps_confirmations, except that a single one before follow-up is enough for a prior outcome.
{% set lists = hdps_code_lists(['include', 'exclude', 'histories', 'scores', 'outcomes']) %}
{% set outcomes = hdps_list_keys(lists | selectattr('role', 'eq', 'outcomes')) %}
{% set counted = lists | selectattr('min_days', 'gt', 1) | list %}
{% set confirming = hdps_rules(lists, 'confirm_within_days') %}
{{ hdps_config(enabled=lists | length > 0) }}

with dated as (
    select
        listed.list_key,
        listed.rule_key,
        entries.start_key,
        listed.first_day,
        {{ hdps_last_day_before(lists, 'listed') }} as last_day,
        case when listed.is_dated then {{ hdps_day('listed.event_date') }} else listed.last_day end as event_day
    from ({{ hdps_listed_records(lists, hdps_measured_columns(lists)) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where {{ hdps_meets_thresholds(lists, 'listed') }}
),

hits as (
    select
        dated.list_key,
        dated.start_key,
        dated.last_day,
        dated.event_day
    from dated
    where
        dated.event_day is null
        or (
            dated.event_day >= dated.first_day and (dated.event_day <= dated.last_day or dated.list_key in ({{ outcomes }}))
            {% for rule in confirming %}
                and (
                    not {{ hdps_is_of_rule(rule, 'dated') }}
                    or (dated.event_day <= dated.last_day and dated.list_key in ({{ outcomes }}))
                )
            {% endfor %}
        )
    {% if confirming %}
        union all
        select
            list_key,
            start_key,
            last_day,
            event_day
        from {{ ref('hdps_confirmations') }}
    {% endif %}
)

select
    list_key,
    start_key,
    {% if counted %}
        greatest(count(distinct case when list_key in ({{ hdps_list_keys(counted) }}) and event_day <= last_day then event_day end),
    {% endif %}
    max(case when event_day <= last_day then 1 else 0 end){{ ')' if counted }} as days_before,
    min(case when event_day > last_day then event_day end) as first_day_after,
    max(case when event_day is null then 1 else 0 end) = 1 as has_undated
from hits
group by list_key, start_key
