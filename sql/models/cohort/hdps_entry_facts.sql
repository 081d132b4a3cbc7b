-- What the rules ask of each possible entry. The cohort's follow-up ends at the first of: the end of observation,
-- the window's last day, and the end of treatment.
{% set follow_up, design = hdps_follow_up_settings(), hdps_design() %}
{{ hdps_config(enabled=design.is_screened) }}
{% set as_treated = follow_up.design == 'as_treated' %}

select
    entries.start_key,
    entries.patient_id,
    entries.index_date,
    entries.arm,
    {% if design.has_patients %}
        patients.patient_id is not null as is_known,
        {{ hdps_date_part('year', 'entries.index_date') }} - patients.birth_year
        - case when {{ hdps_month_and_day('entries.index_date') }} < patients.birthday then 1 else 0 end as age,
        patients.sex,
        patients.race,
        patients.ethnicity,
    {% endif %}
    observation.days_observed_before,
    observation.death_day,
    {{ hdps_earliest([
        'observation.last_day',
        follow_up.days | int if follow_up.days is not none else none,
        'treatment.last_day' if as_treated else none,
    ]) }} as last_day
from {{ ref('hdps_entries') }} as entries
inner join {{ ref('hdps_observation') }} as observation on entries.start_key = observation.start_key
{% if design.has_patients %}
    left join {{ ref('hdps_stg_patients') }} as patients on entries.patient_id = patients.patient_id
{% endif %}
{% if as_treated %}
    left join {{ ref('hdps_treatment_ends') }} as treatment on entries.start_key = treatment.start_key
{% endif %}
