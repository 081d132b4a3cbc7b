-- The washout does not reach well before the start of the records, where earlier use of a study drug could not be
-- seen. The sign is that the first entrants have no record of any code in the first quarter of their washout,
-- while later ones do, by the rule of the macro hdps_ends_of_absence. A study that gives `data_start` is not checked.
{% set cohort = hdps_cohort_settings() %}
{% set washout, tables = cohort.washout_days | int, hdps_tables_of(hdps_code_lists(['arms'])) %}
{% set is_needed = true if tables and washout and not cohort.data_start else false %}
{{ config(enabled=is_needed, meta={'after': 'hdps_cohort'}) }}
{% set quarter_end = washout - washout // 4 %}

-- The tables are not read again if records of the study drugs already show that they begin early enough.
with entries as (
    select
        entry_key,
        patient_id,
        index_date
    from {{ ref('hdps_cohort') }}
    where (
        select count(*)
        from {{ ref('hdps_study_drug_days') }} as uses
        cross join (select min(cohort.index_date) as index_date from {{ ref('hdps_cohort') }} as cohort) as earliest
        where {{ hdps_days_between('uses.event_date', 'earliest.index_date') }} between {{ quarter_end }} and {{ washout }}
    ) < 30
),

recorded as (
    select
        entry_key,
        min(event_date) as first_date
    from (
        select
            entries.entry_key,
            entries.index_date,
            records.event_date
        from ({{ hdps_record_dates(tables) }}) as records
        inner join entries on records.patient_id = entries.patient_id
        {{ hdps_join_first() }}
    ) as entered
    where {{ hdps_days_between('event_date', 'index_date') }} between {{ quarter_end }} and {{ washout }}
    group by entry_key
),

entry_days as (
    select
        1 as series,
        entries.index_date,
        {{ hdps_day_number('entries.index_date') }} as day_number,
        count(recorded.entry_key) as present,
        count(*) as patients,
        min(recorded.first_date) as first_date
    from entries
    left join recorded on entries.entry_key = recorded.entry_key
    group by entries.index_date
),

{{ hdps_ends_of_absence('entry_days') }}

select
    'cohort.washout_days' as study_key,
    {{ hdps_message(
        'the records of ' ~ tables | join(' and ') ~ ' begin about ', 'entry_days.first_date', ', so the washout of at least ',
        'ends_of_absence.patients_before', ' patients reaches well before them, and earlier users would pass for new ones. '
        ~ 'Give the first day that the data cover as `cohort.data_start`.'
    ) }} as problem
from ends_of_absence
inner join entry_days on ends_of_absence.day_number = entry_days.day_number
cross join (select max(recorded.first_date) as last_date from recorded) as latest
-- Records that all fall within 90 days say nothing about when their table begins.
where {{ hdps_days_between('entry_days.first_date', 'latest.last_date') }} > 90
