-- The last day on treatment under the cohort's own follow-up.
{{ hdps_config(enabled=hdps_follow_up_settings().design == 'as_treated') }}

select
    start_key,
    last_day
from {{ ref('hdps_treatment_stops') }}
where follow_up_key = 0
