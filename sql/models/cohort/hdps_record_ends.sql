-- The day on which an outcome's tables fall silent, where follow-up runs well past it: by over 90 days, and by a
-- twentieth of all person-time. The evidence is each patient's last record. In sound data as many of those fall
-- after any day as in the stretch before it that holds the same person-time. The records have ended if at least 50
-- fall in that stretch, and only strays after it: at most one for every 20 of those, and for every 10 patients
-- who are followed well past the day.
-- Records that cluster after the index date, or that all fall within 90 days, say nothing about the calendar.
{{ hdps_config(enabled=hdps_outcome_sources() | length > 0) }}
{% set index_day, last_record = hdps_day_number('index_date'), hdps_day('last_date', 'index_date') %}
{% set later = 'over (partition by source_key order by day_number desc rows between unbounded preceding and current row)' %}

-- The days on which a patient's follow-up begins or ends, has 90 days left to run, or has its last record.
with happenings as (
    {% for day, leaving, staying in [
        (index_day, -1, 0), (index_day ~ ' + days_at_risk', 1, 0), (index_day ~ ' + days_at_risk - 91', 0, 1),
    ] %}
        select
            source_key,
            {{ day }} as day_number,
            {{ hdps_cast('null', 'date') }} as last_date,
            {{ leaving }} as leaving,
            {{ staying }} as staying,
            0 as records,
            0 as late_records
        from {{ ref('hdps_record_spans') }}
        union all
    {% endfor %}
    select
        source_key,
        {{ hdps_day_number('last_date') }} as day_number,
        last_date,
        0 as leaving,
        0 as staying,
        1 as records,
        case when {{ last_record }} > 90 or 2 * {{ last_record }} > last_day then 1 else 0 end as late_records
    from {{ ref('hdps_record_spans') }}
    where last_date is not null
),

calendar as (
    select
        source_key,
        day_number,
        {% for column in ('leaving', 'staying', 'records', 'late_records') %}
            {{ hdps_cast('sum(' ~ column ~ ')', 'double') }} as {{ column }},
        {% endfor %}
        max(last_date) as last_date
    from happenings
    group by source_key, day_number
),

running as (
    select
        source_key,
        day_number,
        last_date,
        late_records,
        sum(leaving * day_number) {{ later }} - day_number * sum(leaving) {{ later }} as days_after,
        sum(staying) {{ later }} as followed_after,
        sum(records) {{ later }} - records as records_after
    from calendar
),

totals as (
    select
        source_key,
        {{ hdps_cast('sum(' ~ hdps_cast('days_at_risk', 'bigint') ~ ')', 'double') }} as all_days,
        count(last_date) as all_records,
        min(first_date) as first_date,
        max({{ last_record }}) as latest_day
    from {{ ref('hdps_record_spans') }}
    group by source_key
),

-- Of several possible days, the one is chosen with the most person-time after it, less a penalty for each stray record.
silences as (
    select
        running.source_key,
        running.last_date,
        running.days_after / totals.all_days as share_after,
        row_number() over (
            partition by running.source_key
            order by
                totals.all_records * running.days_after / totals.all_days - 4 * running.records_after desc,
                running.last_date asc
        ) as place
    from running
    inner join totals on running.source_key = totals.source_key
    inner join running as earlier on running.source_key = earlier.source_key
    where
        {{ hdps_days_between('totals.first_date', 'running.last_date') }} > 90
        and 20 * running.days_after >= totals.all_days
        and 20 * running.records_after <= totals.all_records
        and 10 * running.records_after < running.followed_after
        and earlier.day_number <= running.day_number
        and earlier.days_after <= 2 * running.days_after
    group by running.source_key, running.last_date, running.days_after, running.records_after, totals.all_days, totals.all_records
    having sum(earlier.late_records) >= greatest(50, 20 * running.records_after)
)

-- A sparse table may hold an outcome that only happens soon after entry. The sign is that, before the silence, many
-- patients were followed well past the latest day after entry on which anyone has a record.
select
    silences.source_key,
    silences.last_date,
    silences.share_after
from silences
inner join totals on silences.source_key = totals.source_key
inner join {{ ref('hdps_record_spans') }} as spans on silences.source_key = spans.source_key
where silences.place = 1
group by silences.source_key, silences.last_date, silences.share_after, totals.all_records
having
    2 * totals.all_records > count(*)
    or 3 * {{ hdps_count_if(
        'least(spans.last_day, ' ~ hdps_day('silences.last_date', 'spans.index_date') ~ ') > totals.latest_day + 90'
    ) }} < count(*)
