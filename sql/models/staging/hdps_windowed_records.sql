-- The lookback rule. A record can become a covariate if its patient is in the cohort, and it lies inside a window of
-- its dimension, counted in days before the index date. Day 0 is the index date itself. A record without a date is
-- inside no window, unless its dimension has no dates at all.
{{ config(materialized='view', enabled=hdps_dimensions() | length > 0) }}

with entered as (
    select
        records.*,
        cohort.entry_key,
        cohort.index_date,
        {{ hdps_days_between('records.event_date', 'cohort.index_date') }} as days_before
    from {{ ref('hdps_standing_records') }} as records
    inner join {{ ref('hdps_cohort') }} as cohort on records.patient_id = cohort.patient_id
)

select
    dimension,
    patient_id,
    entry_key,
    index_date,
    event_date,
    days_before,
    code_system,
    raw_code,
    {% for column in hdps_counted_columns() %}
        {{ column }},
    {% endfor %}
    copies
from entered
where
    {% for lookback in hdps_lookbacks() %}
        (dimension = {{ lookback.dimension }} and {{ lookback.days }}) or
    {% endfor %}
    {{ hdps_false_after_join('entry_key') }}
