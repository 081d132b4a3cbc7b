-- A dimension without `date` is taken to be windowed already. Its own dates, if it has any, must agree.
{% set cohort = hdps_cohort_settings() %}
{% set doubted = {} %}
{% for name, dimension in hdps_dimensions().items() if dimension.get('unread_date') %}
    {% do doubted.update({name: dimension}) %}
{% endfor %}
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
        {{ hdps_words(
            'without `date`, records from after the index date would count (', 'count(*)',
            ' of them). Write `date: ' ~ dimension.unread_date ~ '`, or `date: none` if every record should count.'
        ) }} as problem
    from (
        select
            {{ hdps_id(dimension) }} as patient_id,
            {{ hdps_column(dimension.unread_date, 'date') }} as event_date
        from {{ hdps_rows_of(dimension) }}
    ) as records
    inner join ({{ entries }}) as entries on records.patient_id = entries.patient_id
    where records.event_date > entries.index_date
    having count(*) > 0
{% endfor %}
