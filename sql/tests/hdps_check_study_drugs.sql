-- Every record of a study drug has a patient and a date and, where follow-up is as treated, a supply.
{{ config(enabled=true if hdps_cohort_settings().arms else false, meta={'after': 'hdps_study_drug_days'}) }}

select
    'cohort.arms' as study_key,
    {{ hdps_message(
        'records of a study drug have no patient id or no date, such as one of ', hdps_arm_of('min(list_key)'),
        ' with the id ', 'min(patient_id)', '. The first use is then unknown: complete those records, or remove them.'
    ) }} as problem
from {{ ref('hdps_study_drug_days') }}
where patient_id is null or event_date is null
having count(*) > 0
{% if hdps_as_treated() | selectattr('default_supply_days', 'none') | list %}
    union all
    select
        'cohort.follow_up' as study_key,
        {{ hdps_message(
            'dispensings of a study drug state no supply above 0 days (', 'count(*)', ' of them, such as one of the id ',
            'min(patient_id)', '). Say what they cover with `default_supply_days`.'
        ) }} as problem
    from {{ ref('hdps_study_drug_days') }}
    where supply_days is null
    having count(*) > 0
{% endif %}
