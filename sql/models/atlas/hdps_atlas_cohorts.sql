-- The standard cohort table, with each definition's name.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}

select
    periods.cohort_id as cohort_definition_id,
    periods.person_id as subject_id,
    {{ hdps_date_of('periods.start_date') }} as cohort_start_date,
    {{ hdps_date_of('periods.end_date') }} as cohort_end_date,
    definitions.cohort_name
from {{ ref('hdps_atlas_periods') }} as periods
inner join {{ ref('hdps_atlas_steps') }} as definitions on periods.cohort_id = definitions.cohort_id
where definitions.rules_applied = 0
