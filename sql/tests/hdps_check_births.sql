-- Nobody enters before being born. A year of two digits, read in the wrong century, has that effect.
{% set has_patients = hdps_design().has_patients %}
{{ config(enabled=has_patients, meta={'after': 'hdps_cohort'}) }}

select
    '{{ 'omop: person' if var('omop', none) else 'patients' }}' as study_key,
    {{ hdps_message(
        'patients are born after their index date (', 'count(*)', ' of them, such as the id ', 'min(facts.patient_id)',
        '). Write years of birth in full and correct them, or leave these patients out with `cohort.min_age: 0`.'
    ) }} as problem
from {{ ref('hdps_cohort') }} as cohort
inner join {{ ref('hdps_entry_facts') }} as facts on cohort.start_key = facts.start_key
where facts.age < 0
having count(*) > 0
