-- A dimension without `date` is taken to be windowed already. Its own dates, if it has any, must agree.
{% set cohort = hdps_cohort_settings() %}
{% set doubted = hdps_dimensions_with('unread_date') %}
{{ config(enabled=doubted | length > 0, meta={'after': 'hdps_cohort'}) }}

{% set entries %}
    {% if cohort.get('unread_date') %}
        select
            {{ hdps_id(cohort) }} as patient_id,
            {{ hdps_column(cohort.unread_date, 'date') }} as index_date
        from {{ hdps_rows_of(cohort) }}
    {% else %}
        select
            patient_id,
            index_date
        from {{ ref('hdps_cohort') }}
    {% endif %}
{% endset %}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for name, dimension in doubted.items() %}
    union all
    select
        {{ hdps_literal('dimensions.' ~ name) }} as study_key,
        {{ hdps_message(
            'without `date`, records from after the index date would count (', 'count(*)',
            ' of them). Write `date: ' ~ dimension.unread_date ~ '`, or `date: none` if every record should count.'
        ) }} as problem
    from {{ ref('hdps_stg_records') }} as records
    inner join ({{ entries }}) as entries on records.patient_id = entries.patient_id
    where records.dimension = {{ hdps_literal(name) }} and records.unread_date > entries.index_date
    having count(*) > 0
{% endfor %}
