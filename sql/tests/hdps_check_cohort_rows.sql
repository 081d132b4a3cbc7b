-- Every row of a supplied cohort has an id and a treatment, and no id comes twice.
{% set cohort = hdps_cohort_settings() %}
{{ config(enabled=not cohort.arms, meta={'after': 'hdps_treatments'}) }}

with ids as (
    select
        patient_id,
        count(*) as copies
    from {{ ref('hdps_stg_cohort') }}
    group by patient_id
)

select
    'cohort' as study_key,
    {{ hdps_message('the id in column ' ~ cohort.id ~ ' is missing in ', 'copies', ' rows. Fill it in, or remove those rows.') }}
        as problem
from ids
where patient_id is null
union all
select
    'cohort' as study_key,
    {{ hdps_message(
        'the id ', 'min(patient_id)', ' is in more than one row (ids that repeat: ', 'count(*)',
        '). A cohort has one row for each patient: keep the first entry of each.'
    ) }} as problem
from ids
where patient_id is not null and copies > 1
having count(*) > 0
union all
select
    'cohort' as study_key,
    {{ hdps_message(
        'the treatment in column ' ~ cohort.treatment ~ ' is missing in ', 'count(*)', ' rows, such as that of id ',
        'min(supplied.patient_id)', '. Fill it in, or remove those rows.'
    ) }} as problem
from {{ ref('hdps_stg_cohort') }} as supplied
left join {{ ref('hdps_treatments') }} as treatments on supplied.treatment = treatments.treatment
where treatments.arm is null
having count(*) > 0
