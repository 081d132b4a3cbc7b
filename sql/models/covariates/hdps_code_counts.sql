-- How often each entry has each code inside its window. This table stores what the views of plain codes, test results,
-- notes and service intensity count, so building it is the one join of the events with the cohort.
{% set with_intensity = hdps_dimensions_with('intensity') %}

select
    entry_key,
    code_key,
    records
from ({{ hdps_counts_by_kind() }}) as counts
{% if with_intensity %}
    where dimension not in ({{ hdps_literals(with_intensity) }})
    union all
    select
        entry_key,
        code_key,
        records
    from {{ ref('hdps_intensity_counts') }}
{% endif %}
