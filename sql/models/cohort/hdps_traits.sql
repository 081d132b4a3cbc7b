-- The facts of each possible entry that covariates read. They seldom change with the design, and so spare a
-- sensitivity analysis the predefined covariates.
{% set design = hdps_design() %}
{{ hdps_config(enabled=design.is_screened, meta={'is_often_unchanged': true}) }}

select
    {% if design.has_patients %}
        age,
        sex,
        race,
        ethnicity,
    {% endif %}
    start_key,
    index_date
from {{ ref('hdps_entry_facts') }}
