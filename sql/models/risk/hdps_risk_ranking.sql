-- The most prevalent codes of each dimension, ranked by the likelihood of a logistic model of the outcome on
-- that code alone. Such a model fits its 2x2 table exactly, so the likelihood needs no fitting. Ties go by code.
{{ hdps_config(enabled=var('risk_score', none) is not none) }}
{% set settings = hdps_with_defaults(var('risk_score', none), {'top_codes': 300, 'k': 500}) %}

with prevalent as (
    select
        cells.*,
        codes.dimension,
        codes.code,
        codes.label,
        row_number() over (
            partition by cells.outcome, cells.left_out, codes.dimension
            order by cells.patients desc, cells.code_key asc
        ) as prevalence_rank
    from {{ ref('hdps_risk_cells') }} as cells
    inner join {{ ref('hdps_codes') }} as codes on cells.code_key = codes.code_key
    where cells.patients < cells.all_patients
),

scored as (
    select
        prevalent.*,
        {{ hdps_log_likelihood('events', 'patients') }}
        + {{ hdps_log_likelihood('all_events - events', 'all_patients - patients') }} as log_likelihood
    from prevalent
    where prevalent.prevalence_rank <= {{ settings.top_codes | int }}
),

ranked as (
    select
        scored.*,
        row_number() over (
            partition by scored.outcome, scored.left_out
            order by floor(scored.log_likelihood * 1e8 + 0.5) desc, scored.code_key asc
        ) as place
    from scored
)

select
    outcome,
    left_out,
    dimension,
    code,
    label,
    patients,
    events,
    log_likelihood,
    {{ hdps_cast('place', 'bigint') }} as rank,
    place <= {{ settings.k | int }} as selected
from ranked
