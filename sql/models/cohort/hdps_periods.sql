-- The periods of enrolment of those who may enter, merged where they overlap, touch or leave an allowed gap.
-- A period without an end runs to the end of the study.
{% set cohort, has_enrolment = hdps_cohort_settings(), hdps_design().has_enrolment %}
{{ hdps_config(enabled=has_enrolment) }}
{% set in_order = 'over (partition by patient_id order by start_date, end_date rows between unbounded preceding and ' %}
{% set days_since_cover = hdps_days_between('max(end_date) ' ~ in_order ~ '1 preceding)', 'start_date') %}

with periods as (
    select distinct
        patient_id,
        start_date,
        coalesce(end_date, {{ hdps_date('9999-12-31') }}) as end_date
    from {{ ref('hdps_stg_enrolment') }}
    where patient_id in (select entries.patient_id from {{ ref('hdps_entries') }} as entries)
),

marked as (
    select
        patient_id,
        start_date,
        end_date,
        case
            when {{ days_since_cover }} <= {{ cohort.allowed_gap_days | int + 1 }} then 0
            else 1
        end as is_new
    from periods
),

numbered as (
    select
        patient_id,
        start_date,
        end_date,
        sum(is_new) {{ in_order }} current row) as period_number
    from marked
)

select
    patient_id,
    min(start_date) as start_date,
    max(end_date) as end_date
from numbered
group by patient_id, period_number
