-- The latest, mean, lowest or highest measured value in each measurement's window. Values in another unit, or outside
-- the plausible range, are left out first. The latest value is the mean of the last day that has any.
-- Values are added up as whole numbers of billionths, so that the order of addition cannot change a mean.
{% set lists = hdps_code_lists(['measurements']) %}
{{ hdps_config(enabled=lists | length > 0) }}

with dated as (
    select
        listed.list_key,
        entries.start_key,
        listed.measured_value,
        listed.first_day,
        listed.last_day,
        case when listed.is_dated then {{ hdps_day('listed.event_date') }} else listed.last_day end as event_day
    from ({{ hdps_listed_records(lists, ['measured_value', 'measured_unit']) }}) as listed
    inner join {{ ref('hdps_entries') }} as entries on listed.patient_id = entries.patient_id
    where
        listed.measured_value is not null
        and (
            {% for list in lists %}
                {{ 'or' if not loop.first }} (
                    listed.list_key = {{ list.key }} and {{ hdps_is_in_unit(list.unit, 'listed') }}
                    {% if list.plausible %}
                        and listed.measured_value >= {{ hdps_number(list.plausible[0]) }}
                        and listed.measured_value <= {{ hdps_number(list.plausible[1]) }}
                    {% endif %}
                )
            {% endfor %}
        )
),

-- All of a window counts as one day, unless its latest value is wanted.
by_day as (
    select
        list_key,
        start_key,
        summed_day,
        sum(round(measured_value * 1e9)) / (count(*) * 1e9) as mean_value,
        min(measured_value) as lowest_value,
        max(measured_value) as highest_value
    from (
        select
            *,
            case
                when list_key in ({{ hdps_list_keys(lists | selectattr('summary', 'eq', 'latest')) }}) then event_day else 0
            end as summed_day
        from dated
        where event_day between first_day and last_day
    ) as in_window
    group by list_key, start_key, summed_day
),

ordered as (
    select
        *,
        row_number() over (partition by list_key, start_key order by summed_day desc) as place
    from by_day
)

select
    list_key,
    start_key,
    case list_key
        {% for list in lists %}
            when {{ list.key }} then {{ hdps_choice(list.study_key ~ '.summary', list.summary, {
                'latest': 'mean_value', 'mean': 'mean_value', 'lowest': 'lowest_value', 'highest': 'highest_value',
            }) }}
        {% endfor %}
    end as amount
from ordered
where place = 1
