-- The observation periods, as they are.
{{ hdps_config(materialized='view', enabled=true if var('omop', none) else false) }}
{% if var('omop', none) %}
    select
        person_id,
        observation_period_start_date as start_date,
        observation_period_end_date as end_date
    from {{ hdps_cdm('observation_period') }} as periods
    where person_id in (select person.person_id from {{ hdps_cdm('person') }} as person)
{% endif %}
