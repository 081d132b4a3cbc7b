-- The predefined covariates and subgroups of each entry, under the user's own names and types.
{% set settings = hdps_cohort_settings() %}
{% set columns = hdps_list(settings.covariates) + hdps_list(settings.categorical) + hdps_list(settings.subgroups) %}

select
    {% for column in columns | unique(true) %}
        given.{{ hdps_quote(column) }},
    {% endfor %}
    cohort.entry_key
from (select * from {{ hdps_rows_of(settings) }}) as given
inner join {{ ref('hdps_cohort') }} as cohort on {{ hdps_id(settings) }} = cohort.patient_id
