-- How often each entry has each code inside its window. Plain codes, test results and notes are each counted in a view
-- of their own. This table stores those that the study has, so building it is the one join of the events with the cohort.
{{ hdps_config() }}
{% set with_intensity = hdps_dimensions_with('intensity') %}

with counts as (
    {% for view in ['hdps_plain_counts', 'hdps_result_counts', 'hdps_note_counts'] if hdps_is_used(view) %}
        {{ 'union all' if not loop.first }}
        select * from {{ ref(view) }}
    {% else %}
        {{ hdps_no_rows(dimension='text', entry_key='integer', code_key='integer', times='integer') }}
    {% endfor %}
)

select
    entry_key,
    code_key,
    times as records
from counts
{% if with_intensity %}
    -- These dimensions come through hdps_intensity_counts, which adds the measures of service intensity to their counts.
    where dimension not in ({{ hdps_literals(with_intensity) }})
    union all
    select
        entry_key,
        code_key,
        records
    from {{ ref('hdps_intensity_counts') }}
{% endif %}
