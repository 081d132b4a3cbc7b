-- For how long each possible entry is observed before and after its index date. Observation ends at the first of:
-- the end of the period that holds the index date, death, the end of the study, and a supplied end date.
-- A period that ended because of a death runs on to that death.
{% set cohort, design = hdps_cohort_settings(), hdps_design() %}
{{ hdps_config(enabled=design.is_screened) }}
{% set is_supplied = not cohort.arms %}
{% set death_day = hdps_day('deaths.death_date') if design.has_deaths
    else hdps_day('supplied.death_date') if is_supplied else hdps_cast('null', 'integer') %}
{% set cover_end = 'case when deaths.ended_cover_on = periods.end_date then deaths.death_date else periods.end_date end'
    if design.has_deaths else 'periods.end_date' %}
{% set days_before = hdps_earliest([
    hdps_days_between('periods.start_date', 'entries.index_date') if design.has_enrolment else none,
    hdps_days_between(hdps_date(cohort.data_start), 'entries.index_date') if cohort.data_start else none,
]) %}

select
    entries.start_key,
    {% if design.has_enrolment %}
        case when periods.patient_id is not null then {{ days_before }} end as days_observed_before,
    {% else %}
        {{ days_before }} as days_observed_before,
    {% endif %}
    {{ death_day }} as death_day,
    {{ hdps_earliest([
        death_day,
        hdps_day(cover_end) if design.has_enrolment else none,
        hdps_day(hdps_date(cohort.study_end)) if cohort.study_end else none,
        hdps_day('supplied.end_date') if is_supplied else none,
    ]) }} as last_day
from {{ ref('hdps_entries') }} as entries
{% if is_supplied %}
    inner join {{ ref('hdps_stg_cohort') }} as supplied on entries.patient_id = supplied.patient_id
{% endif %}
{% if design.has_enrolment %}
    left join {{ ref('hdps_periods') }} as periods
        on entries.patient_id = periods.patient_id and entries.index_date between periods.start_date and periods.end_date
{% endif %}
{% if design.has_deaths %}
    left join {{ ref('hdps_deaths') }} as deaths on entries.patient_id = deaths.patient_id
{% endif %}
