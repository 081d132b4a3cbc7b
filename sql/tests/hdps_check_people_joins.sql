-- Nearly everyone of each arm who may enter is in the tables of patients and enrolment. Few patients die, so the
-- table of deaths fails only if its ids are misspelt, if it lacks one arm, or if it is large and shares no id with the others.
{% set tables = hdps_joined_people() %}
{{ config(enabled=tables | length > 0, meta={'after': 'hdps_entries'}) }}
{% set joins = ref('hdps_people_joins') %}

with problems as (
    select * from ({{ hdps_misread_ids('select * from ' ~ joins) }}) as misread
    {% for table in tables if table.key != 'deaths' %}
        union all
        select
            study_key,
            min({{ hdps_message(
                'only ', 'matched', ' of the ', 'patients', ' patients of the arm ', 'arm',
                ' are in this table. Check its ids and any `filter`, and that no part of the table is missing'
            ) }}) as problem
        from {{ joins }}
        where
            study_key = '{{ table.key }}'
            and patients - matched >= 10
            and matched < {{ hdps_number(table.block.min_matched) }} * patients
        group by study_key
    {% endfor %}
    {% for table in tables if table.key == 'deaths' %}
        {% set known_dead %}
            select 1
            from (select {{ hdps_id(table.block) }} as patient_id from {{ hdps_rows_of(table.block) }}) as dead
            inner join {{ ref('hdps_stg_patients' if hdps_design().has_patients else 'hdps_entries') }} as known
                on dead.patient_id = known.patient_id
        {% endset %}
        union all
        select
            study_key,
            problem || '. Check that no part of the table is missing' as problem
        from ({{ hdps_uneven_arms('select * from ' ~ joins ~ " where study_key = 'deaths'", 'a date of death') }}) as lopsided
        union all
        select
            study_key,
            {{ hdps_message(
                'none of its ', 'max(table_ids)', " ids is a patient's. Check `id`, and that the tables spell ids alike"
            ) }} as problem
        from {{ joins }}
        where study_key = 'deaths' and not exists ({{ known_dead }})
        group by study_key
        having sum(matched) = 0 and max(table_ids) >= 20 and sum(patients) >= 100
    {% endfor %}
)

select
    {% if var('omop', none) %}
        'omop: ' || case study_key when 'patients' then 'person' when 'deaths' then 'death' else 'observation_period' end
            as study_key,
        problem || '. If that is as it should be, set `min_matched: 0` under `omop`.' as problem
    {% else %}
        study_key,
        problem || '. If that is as it should be, set `min_matched: 0` under `' || study_key || '`.' as problem
    {% endif %}
from problems
where problem is not null
