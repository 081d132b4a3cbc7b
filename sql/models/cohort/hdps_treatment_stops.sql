-- The last day on treatment, for each way of following that ends with it. That is the end of the grace period after
-- the first supply that is not refilled in time. If switching censors, and a record of another arm's drug comes no
-- later, it is the day of that record.
{{ hdps_config(enabled=hdps_as_treated() | length > 0) }}
{% set by_drug = 'over (partition by follow_up_key, start_key, list_key order by fill_day' %}
{% set so_far = by_drug ~ ' rows between unbounded preceding and current row)' %}

with follow_ups as (
    {% for follow_up in hdps_as_treated() %}
        {{ 'union all' if not loop.first }}
        select
            {{ follow_up.key }} as follow_up_key,
            {{ follow_up.grace_days | int }} as grace_days,
            {{ follow_up.default_supply_days | int(1) }} as default_supply_days,
            {{ 1 if follow_up.stockpile else 0 }} as stockpiles,
            {{ hdps_choice('switching', follow_up.switching, {'censor': 1, 'ignore': 0}) }} as ends_at_switch
    {% endfor %}
),

fills as (
    select
        follow_ups.follow_up_key,
        entries.start_key,
        uses.list_key,
        {{ hdps_day('uses.event_date') }} as fill_day,
        coalesce(uses.supply_days, follow_ups.default_supply_days) as supply_days
    from {{ ref('hdps_entries') }} as entries
    inner join {{ ref('hdps_study_drug_days') }} as uses on entries.patient_id = uses.patient_id
    cross join follow_ups
    where uses.event_date >= entries.index_date
),

summed as (
    select
        follow_up_key,
        start_key,
        list_key,
        fill_day,
        supply_days,
        sum(supply_days) {{ so_far }} as supplied_so_far,
        min(fill_day) {{ so_far }} = 0 as was_started,
        lead(fill_day) {{ by_drug }}) as next_day,
        max(fill_day + supply_days) {{ so_far }} as empty_on
    from fills
),

-- With a stockpile, the first day without supply is later by what early refills have left over.
stocked as (
    select
        *,
        {% if hdps_as_treated() | selectattr('stockpile') | list %}
            supplied_so_far + max(fill_day + supply_days - supplied_so_far) {{ so_far }} as stock_empty_on
        {% else %}
            empty_on as stock_empty_on
        {% endif %}
    from summed
),

covered as (
    select
        stocked.*,
        follow_ups.ends_at_switch,
        case when follow_ups.stockpiles = 1 then stocked.stock_empty_on else stocked.empty_on end
        - 1 + follow_ups.grace_days as last_day
    from stocked
    inner join follow_ups on stocked.follow_up_key = follow_ups.follow_up_key
),

stops as (
    select
        follow_up_key,
        start_key,
        min(case when was_started then last_day else fill_day end) as last_day,
        min(case when not was_started then fill_day end) as switch_day
    from covered
    where (was_started and (next_day is null or next_day > last_day + 1)) or (not was_started and ends_at_switch = 1)
    group by follow_up_key, start_key
)

select
    follow_up_key,
    start_key,
    {{ hdps_cast('last_day', 'integer') }} as last_day,
    coalesce(switch_day = last_day, false) as is_switch
from stops
