-- A record without a date is inside no window, and the user is told how many there were.
{{ config(
    enabled=hdps_dimensions_with('date') | length > 0, severity='warn',
    meta={'after': 'hdps_histogram', 'only_if': 'hdps_suspect_dimensions'}
) }}

select
    'dimensions.' || dimension as study_key,
    {{ hdps_message('', 'sum(undated)', " of the cohort's ", 'sum(records)', ' records have no date, so they do not count.') }}
        as problem
from {{ ref('hdps_record_counts') }}
where arm is not null
group by dimension
having sum(undated) > 0
