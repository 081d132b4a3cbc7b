-- The supplied cohort under standard names and types. Nobody is removed and nothing is checked yet.
{% set cohort = hdps_cohort_settings() %}
{{ hdps_config(materialized='view', enabled=not cohort.arms) }}
{% set index_date = hdps_column(cohort.index_date if hdps_design().is_dated else none, 'date') %}
{% set dates = hdps_outcome_columns(['end_date', 'event_date']) %}
{% set events = hdps_outcome_columns(['event', 'competing']) %}

{% if not cohort.arms %}
    select
        {{ hdps_id(cohort) }} as patient_id,
        {% for column, name in hdps_outcome_names().items() if column is not none %}
            {% set days = hdps_cast(hdps_days_between(index_date, hdps_column(column, 'date')), 'double') %}
            {% set number = hdps_yes_or_no(column) if column in events else hdps_column(column, 'double') %}
            {{ days if column in dates else number }} as {{ name.split('.')[1] }},
        {% endfor %}
        {{ index_date }} as index_date,
        {{ hdps_column(cohort.end_date, 'date') }} as end_date,
        {{ hdps_column(cohort.death_date, 'date') }} as death_date,
        {{ hdps_column(cohort.treatment, 'text') }} as treatment
    from {{ hdps_rows_of(cohort) }}
{% endif %}
