-- The patients under standard names and types. A birthday is 100 x month + day, and 1 January where unknown.
{% set has_patients = hdps_design().has_patients %}
{{ config(materialized='view', enabled=has_patients) }}
{% if has_patients %}
    {% set patients, is_omop = hdps_people('patients'), var('omop', none) %}
    {% set born = hdps_column(patients.birth_date, 'date') %}
    select
        {{ hdps_id(patients) }} as patient_id,
        {% if patients.birth_date %}
            {{ hdps_date_part('year', born) }} as birth_year,
            {{ hdps_month_and_day(born) }} as birthday,
        {% else %}
            {{ hdps_column(patients.birth_year, 'integer') }} as birth_year,
            {{ hdps_column('birthday', 'integer') if is_omop else 101 }} as birthday,
        {% endif %}
        {{ hdps_column('race' if is_omop else none, 'text') }} as race,
        {{ hdps_column('ethnicity' if is_omop else none, 'text') }} as ethnicity,
        {{ hdps_column(patients.sex, 'text') }} as sex
    from {{ hdps_rows_of(patients) }}
{% endif %}
