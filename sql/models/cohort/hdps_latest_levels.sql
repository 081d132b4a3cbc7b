-- The level of each category that a possible entry's latest record in the window has. Of several levels on that day,
-- the one that the study lists first stands. Each level is a code list, and a category is known by its first.
{% set lists = hdps_code_lists(['categories']) %}
{{ hdps_config(enabled=lists | length > 0) }}

with last_seen as (
    select
        listed.list_key,
        entries.start_key,
        max({{ hdps_day('listed.event_date') }}) as event_day
    from ({{ hdps_listed_records(lists) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where {{ hdps_day('listed.event_date') }} between listed.first_day and listed.last_day
    group by listed.list_key, entries.start_key
),

categories as (
    {% for list in lists %}
        {{ 'union all' if not loop.first }}
        select
            {{ list.key }} as list_key,
            {{ hdps_category_key(list.part_of) }} as category_key
    {% endfor %}
),

ordered as (
    select
        categories.category_key,
        last_seen.start_key,
        last_seen.list_key,
        row_number() over (
            partition by categories.category_key, last_seen.start_key order by last_seen.event_day desc, last_seen.list_key asc
        ) as place
    from last_seen
    inner join categories on last_seen.list_key = categories.list_key
)

select
    category_key,
    start_key,
    list_key
from ordered
where place = 1
