select * from {{ ref('hdps_atlas_cohorts') }}
order by cohort_definition_id, subject_id, cohort_start_date
