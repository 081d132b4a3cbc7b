-- The Bross formula. A 2x2 table with an empty cell gets `zero_cell` added to all four. A ratio that
-- divides by zero is null.
{{ hdps_config() }}
{% set analysis = hdps_analysis() %}
{% set strength = 'case when rr_cd < 1 then 1 / nullif(rr_cd, 0) else rr_cd end' if analysis.invert_rr_cd else 'rr_cd' %}

with corrected as (
    select
        {% for margin in ['exposed', 'events'] %}
            {{ hdps_number(analysis.zero_cell) }} * case
                when least(
                    cells.{{ margin }},
                    cells.patients - cells.{{ margin }},
                    cells.all_{{ margin }} - cells.{{ margin }},
                    cells.all_patients - cells.patients - cells.all_{{ margin }} + cells.{{ margin }}
                ) = 0 then 1
                else 0
            end as {{ margin }}_extra,
        {% endfor %}
        cells.*
    from {{ ref('hdps_cells') }} as cells
),

proportions as (
    select
        sample_key,
        code_key,
        level,
        min_count,
        patients,
        exposed,
        events,
        {{ hdps_share('exposed', 'all_exposed', 'exposed_extra') }} as pc1,
        {{ hdps_share('patients - exposed', 'all_patients - all_exposed', 'exposed_extra') }} as pc0,
        {{ hdps_share('events', 'patients', 'events_extra') }}
        / nullif({{ hdps_share('all_events - events', 'all_patients - patients', 'events_extra') }}, 0) as rr_cd
    from corrected
)

select
    sample_key,
    code_key,
    level,
    min_count,
    patients,
    exposed,
    events,
    pc1,
    pc0,
    rr_cd,
    pc1 / nullif(pc0, 0) as rr_ce,
    (pc1 * ({{ strength }} - 1) + 1) / nullif(pc0 * ({{ strength }} - 1) + 1, 0) as bias
from proportions
