-- Whoever may enter has no two differing rows in the table of patients, and has periods of enrolment that make sense.
{% set design, is_omop = hdps_design(), var('omop', none) %}
{{ config(enabled=design.has_patients or design.has_enrolment, meta={'after': 'hdps_entries'}) }}
{% set may_enter %}patient_id in (select entries.patient_id from {{ ref('hdps_entries') }} as entries){% endset %}
{# Dates that were shifted for privacy, as MIMIC's are, end real periods if the study vouches for them. #}
{% set is_vouched = design.has_enrolment and 'all' in hdps_list(hdps_people_table('enrolment').get('real_dates')) %}
{% set last_real_end = hdps_date('2250-12-31') if is_vouched else hdps_last_real_date() %}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% if design.has_patients %}
    union all
    select
        '{{ 'omop: person' if is_omop else 'patients' }}' as study_key,
        {{ hdps_message(
            'the id ', 'min(patient_id)', ' is in rows that differ (ids like it: ', 'count(*)',
            '). Keep one row for each, or choose the rows to read with `filter`.'
        ) }} as problem
    from (
        select patient_id
        from {{ ref('hdps_stg_patients') }}
        where {{ may_enter }}
        group by patient_id
        having count(*) > 1
    ) as repeated
    having count(*) > 0
{% endif %}
{% for applies, condition, mistake, remedy in [
    (true, 'start_date is null or end_date < start_date', 'have no start, or end before it', 'Correct or remove them.'),
    (
        design.is_followed and not hdps_cohort_settings().study_end,
        'end_date is null or end_date > ' ~ last_real_end, 'are open-ended',
        'Give the last day that the data cover as `cohort.study_end`.'
    ),
] if applies and design.has_enrolment %}
    union all
    select
        '{{ 'omop: observation_period' if is_omop else 'enrolment' }}' as study_key,
        {{ hdps_message(
            'periods ' ~ mistake ~ ' (', 'count(*)', ' of them, such as one of the id ', 'min(patient_id)', '). ' ~ remedy
        ) }} as problem
    from {{ ref('hdps_stg_enrolment') }}
    where ({{ condition }}) and {{ may_enter }}
    having count(*) > 0
{% endfor %}
