-- For each set of tables that outcomes are read from: until when an entry is followed for any of those outcomes,
-- and the dates of its first and last record there after the index date, whatever their codes.
{% set sources = hdps_outcome_sources() %}
{{ hdps_config(enabled=sources | length > 0) }}

with
{% for source in sources %}
    {% set keys = [] %}
    {% for name in source.outcomes %}{% do keys.append(hdps_follow_up_key(name)) %}{% endfor %}
    entries_{{ loop.index }} as (
        select
            cohort.entry_key,
            cohort.patient_id,
            cohort.index_date,
            ends.last_day
        from {{ ref('hdps_cohort') }} as cohort
        inner join (
            select
                entry_key,
                max(last_day) as last_day
            from {{ ref('hdps_follow_up_ends') }}
            where follow_up_key in ({{ keys | unique | join(', ') }})
            group by entry_key
        ) as ends on cohort.entry_key = ends.entry_key
    ){{ ',' if not loop.last }}
{% endfor %}

{% for source in sources %}
    {{ 'union all' if not loop.first }}
    select
        {{ loop.index }} as source_key,
        entries.entry_key,
        entries.index_date,
        entries.last_day,
        coalesce(finished.last_day, entries.last_day) as days_at_risk,
        recorded.first_date,
        recorded.last_date
    from entries_{{ loop.index }} as entries
    left join (
        select
            entry_key,
            max(case when is_at_risk then event_days else 0 end) as last_day
        from {{ ref('hdps_events') }}
        where outcome in ({{ hdps_literals(source.outcomes) }})
        group by entry_key
        having count(*) = {{ source.outcomes | length }}
    ) as finished on entries.entry_key = finished.entry_key
    left join (
        select
            entry_key,
            min(event_date) as first_date,
            max(event_date) as last_date
        from (
            select
                entries.entry_key,
                entries.index_date,
                entries.last_day,
                records.event_date
            from (
                {% if source.tables %}
                    {{ hdps_record_dates(source.tables) }}
                {% else %}
                    select
                        patient_id,
                        death_date as event_date
                    from {{ ref('hdps_deaths') }}
                {% endif %}
            ) as records
            inner join entries_{{ loop.index }} as entries on records.patient_id = entries.patient_id
            {{ hdps_join_first() }}
        ) as entered
        where {{ hdps_day('event_date', 'index_date') }} between 1 and last_day
        group by entry_key
    ) as recorded on entries.entry_key = recorded.entry_key
{% endfor %}
