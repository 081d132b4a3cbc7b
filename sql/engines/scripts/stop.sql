-- Show what a check found, and fail if it is no mere warning.
{% set message = "study_key || ': ' || problem" %}
select {{ message if var('is_warning') else hdps_stop(message) }} as finding
from {{ var('relation') }}
