-- The deaths, as they are.
{{ hdps_config(materialized='view', enabled=true if var('omop', none) else false) }}
{% if var('omop', none) %}
    select
        person_id,
        death_date
    from {{ hdps_cdm('death') }} as deaths
{% endif %}
