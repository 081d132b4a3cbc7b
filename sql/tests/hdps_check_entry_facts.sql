-- Notes on signs of misread tables: unlikely ages, and deaths of which none is a patient's.
{% set cohort, design, is_omop = hdps_cohort_settings(), hdps_design(), var('omop', none) %}
{{ config(enabled=design.has_patients or design.has_deaths, severity='warn', meta={'after': 'hdps_entry_facts'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% if design.has_patients %}
    union all
    select
        '{{ 'omop: person' if is_omop else 'patients' }}' as study_key,
        {{ hdps_message(
            'ages at entry are above 120 (', 'count(*)', ' of them, such as that of the id ', 'min(patient_id)',
            '). Check the births, or set `max_age`.'
        ) }} as problem
    from {{ ref('hdps_entry_facts') }}
    where age > 120 and age <= {{ cohort.max_age | int(hdps_no_limit()) }}
    having count(*) > 0
{% endif %}
{% if hdps_joined_people() | selectattr('key', 'eq', 'deaths') | list %}
    union all
    select
        study_key,
        'none of the patients is in this table. Check `id`, and that the tables spell ids alike.' as problem
    from {{ ref('hdps_people_joins') }}
    where study_key = 'deaths'
    group by study_key
    having sum(matched) = 0
{% endif %}
