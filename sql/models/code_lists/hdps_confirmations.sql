-- The first day on which a record is confirmed by a second, in the lists that ask for one. Both records must lie
-- inside the list's window or, for an outcome, come after follow-up has started. The day is that of the second
-- record, since only then is the first known to count, unless an outcome is `dated_at: first`.
{% set lists = [] %}
{% for list in hdps_code_lists() if hdps_rules([list], 'confirm_within_days') %}{% do lists.append(list) %}{% endfor %}
{% set outcomes = lists | selectattr('role', 'eq', 'outcomes') | list %}
{{ hdps_config(enabled=lists | length > 0) }}

with rules as (
    {% for rule in hdps_rules(lists, 'confirm_within_days') %}
        {{ 'union all' if not loop.first }}
        select
            {{ rule.key }} as list_key,
            {{ rule.rule }} as rule_key,
            {{ rule.confirm_after_days }} as fewest_days,
            {{ hdps_no_limit() if rule.confirm_within_days == 'all' else rule.confirm_within_days | int }} as most_days
    {% endfor %}
),

dated as (
    select
        listed.list_key,
        listed.rule_key,
        entries.start_key,
        listed.first_day,
        {{ hdps_last_day_before(lists, 'listed') }} as last_day,
        {{ hdps_day('listed.event_date') }} as event_day
    from ({{ hdps_listed_records(lists, hdps_measured_columns(lists)) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where listed.rule_key > 0 and {{ hdps_meets_thresholds(lists, 'listed') }}
),

record_days as (
    select
        list_key,
        rule_key,
        start_key,
        event_day,
        max(last_day) as last_day
    from dated
    where
        (list_key in ({{ hdps_list_keys(outcomes) }}) and event_day > last_day)
        or ({{ 'list_key not in (' ~ hdps_list_keys(outcomes) ~ ') and' if outcomes }} event_day between first_day and last_day)
    group by list_key, rule_key, start_key, event_day
)

select
    earlier.list_key,
    earlier.start_key,
    max(later.last_day) as last_day,
    min(case
        when earlier.list_key in ({{ hdps_list_keys(outcomes | selectattr('dated_at', 'eq', 'first')) }}) then earlier.event_day
        else later.event_day
    end) as event_day
from record_days as earlier
inner join rules on earlier.list_key = rules.list_key and earlier.rule_key = rules.rule_key
inner join record_days as later
    on earlier.list_key = later.list_key and earlier.rule_key = later.rule_key and earlier.start_key = later.start_key
where later.event_day - earlier.event_day between rules.fewest_days and rules.most_days
group by earlier.list_key, earlier.start_key
