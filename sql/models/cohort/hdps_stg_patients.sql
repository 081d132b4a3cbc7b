-- The patients under standard names and types. A birthday is 100 x month + day, and 1 January where unknown.
-- Rows that agree in every column that the study reads, as those of yearly files do, are one.
{% set cohort, has_patients = hdps_cohort_settings(), hdps_design().has_patients %}
{{ hdps_config(materialized='view', enabled=has_patients) }}
{% if has_patients %}
    {% set patients, is_omop = hdps_people_table('patients'), var('omop', none) %}
    {% set born = hdps_column(patients.birth_date, 'date') %}
    {% set named = hdps_list(cohort.covariates) + hdps_list(cohort.categorical) + hdps_list(cohort.subgroups) %}
    {% set worked_out = hdps_derived_covariates() | list + hdps_coded_covariates() | list %}
    select
        patient_id,
        birth_year,
        birthday,
        race,
        ethnicity,
        sex
    from (
        select {{ 'distinct' if not is_omop }}
            {{ hdps_id(patients) }} as patient_id,
            {% if patients.birth_date %}
                {{ hdps_date_part('year', born) }} as birth_year,
                {{ hdps_month_and_day(born) }} as birthday,
            {% else %}
                {{ hdps_column(patients.birth_year, 'integer') }} as birth_year,
                {{ hdps_column('birthday', 'integer') if is_omop else 101 }} as birthday,
            {% endif %}
            {% for column in named | reject('in', worked_out) if cohort.arms %}
                given.{{ hdps_quote(column) }} as covariate_{{ loop.index }},
            {% endfor %}
            {{ hdps_column('race' if is_omop else none, 'text') }} as race,
            {{ hdps_column('ethnicity' if is_omop else none, 'text') }} as ethnicity,
            {{ hdps_column(patients.sex, 'text') }} as sex
        from {{ hdps_rows_of(patients) }}
    ) as people
{% endif %}
