-- The supplied cohort under standard names and types. Nobody is removed and nothing is checked yet.
{{ config(materialized='view') }}
{% set cohort = hdps_cohort_settings() %}
{% set is_dated = hdps_dimensions().values() | selectattr('date') | list %}

select
    {% for column in hdps_outcome_columns(['event', 'time', 'competing', 'value']) %}
        {{ hdps_column(column, 'double') }} as outcome_{{ loop.index }},
    {% endfor %}
    {{ hdps_id(cohort) }} as patient_id,
    {{ hdps_column(cohort.index_date if is_dated else none, 'date') }} as index_date,
    {{ hdps_column(cohort.treatment, 'text') }} as treatment
from {{ hdps_rows_of(cohort) }}
