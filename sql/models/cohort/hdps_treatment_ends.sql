-- The last day on treatment. It is the end of the grace period after the first supply that is not refilled in time.
-- If switching censors, and a record of another arm's drug comes earlier, it is the day of that record.
{% set follow_up = hdps_follow_up_settings() %}
{{ config(enabled=follow_up.design == 'as_treated') }}
{% set grace = follow_up.grace_days | int %}
{% set by_drug = 'over (partition by start_key, list_key order by fill_day' %}
{% set so_far = by_drug ~ ' rows between unbounded preceding and current row)' %}

with fills as (
    select
        entries.start_key,
        uses.list_key,
        {{ hdps_day('uses.event_date') }} as fill_day,
        coalesce(uses.supply_days, {{ follow_up.default_supply_days | int(1) }}) as supply_days
    from {{ ref('hdps_entries') }} as entries
    inner join {{ ref('hdps_study_drug_days') }} as uses on entries.patient_id = uses.patient_id
    where uses.event_date >= entries.index_date
),

summed as (
    select
        start_key,
        list_key,
        fill_day,
        supply_days,
        sum(supply_days) {{ so_far }} as supplied_so_far,
        min(fill_day) {{ so_far }} = 0 as was_started,
        lead(fill_day) {{ by_drug }}) as next_day
    from fills
),

covered as (
    select
        start_key,
        fill_day,
        was_started,
        next_day,
        {% if follow_up.stockpile %}
            supplied_so_far + max(fill_day + supply_days - supplied_so_far) {{ so_far }}
        {% else %}
            max(fill_day + supply_days) {{ so_far }}
        {% endif %} - 1 + {{ grace }} as last_day
    from summed
)

select
    start_key,
    {{ hdps_cast('min(case when was_started then last_day else fill_day end)', 'integer') }} as last_day
from covered
where
    (was_started and (next_day is null or next_day > last_day + 1))
    {% if hdps_choice('switching', follow_up.switching, {'censor': true, 'ignore': false}) %}or not was_started{% endif %}
group by start_key
