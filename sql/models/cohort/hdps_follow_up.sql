-- How long each entry is followed when hdps_outcomes has no row for it: the longest of its outcome times.
{% set columns = hdps_outcome_columns(['time']) or [none] %}

select
    cohort.entry_key,
    greatest(
        {% for column in columns %}{{ hdps_outcome_column(column) }}, {% endfor %}{{ hdps_outcome_column(columns[0]) }}
    ) as follow_up_days
from {{ ref('hdps_cohort') }} as cohort
inner join {{ ref('hdps_stg_cohort') }} as supplied on cohort.patient_id = supplied.patient_id
