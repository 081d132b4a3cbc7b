-- The lookback rule. A record can become a covariate if its patient is in the cohort, and it lies inside a window of
-- its dimension, counted in days before the index date. Day 0 is the index date itself. A record without a date is
-- inside no window, unless its dimension has no dates at all.
{{ hdps_config(materialized='view', enabled=hdps_dimensions() | length > 0) }}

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
-- The loop writes a line for each dimension, such as: when 'rx' then days_before between 1 and 365
where case dimension
    {% for name, dimension in hdps_dimensions().items() %}
        when {{ hdps_literal(name) }} then (
            {% for window in hdps_windows(dimension) %}
                {{ 'or' if not loop.first }} days_before between {{ window.nearest }} and {{ window.furthest }}
            {% endfor %}
            {{ 'or true' if dimension.date is none }}
        )
    {% endfor %}
    -- This is `false`, for a dimension that only serves code lists. DuckDB gets a spelling that makes the join faster.
    else {{ hdps_false_after_join('entry_key') }}
end
