-- The periods of enrolment under standard names and types.
{% set has_enrolment = hdps_design().has_enrolment %}
{{ config(materialized='view', enabled=has_enrolment) }}
{% if has_enrolment %}
    {% set enrolment = hdps_people('enrolment') %}
    select
        {{ hdps_id(enrolment) }} as patient_id,
        {{ hdps_column(enrolment.start, 'date') }} as start_date,
        {{ hdps_column(enrolment['end'], 'date') }} as end_date
    from {{ hdps_rows_of(enrolment) }}
{% endif %}
