-- Covariates in order of their score, rounded to 12 decimals, then by dimension and code, which is the order
-- of the keys, and by count. An undefined score comes last, and has no place in the selection.
{{ hdps_config() }}
{% set analysis = hdps_analysis() %}
{% set ratio = hdps_choice('ranking', analysis.ranking, {'bross': 'bias', 'exposure': 'rr_ce', 'outcome': 'rr_cd'}) %}
{% set is_eligible = 'rounded_score >= 0' ~ (' and not instrument_like' if analysis.drop_instruments else '') %}
{% set by_score = 'partition by sample_key order by rounded_score desc, code_key asc, min_count asc' %}

with scored as (
    select
        scores.*,
        {{ hdps_abs_log('scores.bias') }} as abs_log_bias,
        coalesce(floor({{ hdps_abs_log('scores.' ~ ratio) }} * 1e12 + 0.5), -1) as rounded_score,
        coalesce(
            (
                {{ hdps_abs_log('scores.rr_ce') }} > {{ hdps_number(analysis.instrument_exposure) }}
                or scores.pc1 * scores.pc0 = 0
            )
            and {{ hdps_abs_log('scores.rr_cd') }} < {{ hdps_number(analysis.instrument_outcome) }},
            false
        ) as instrument_like
    from {{ ref('hdps_scores') }} as scores
)

select
    sample_key,
    code_key,
    level,
    min_count,
    patients,
    exposed as patients_target,
    events,
    pc1,
    pc0,
    rr_ce,
    rr_cd,
    bias,
    abs_log_bias,
    instrument_like,
    patients - exposed as patients_comparator,
    {{ hdps_cast('row_number() over (' ~ by_score ~ ')', 'bigint') }} as rank,
    case
        when {{ is_eligible }} then {{ hdps_count_if(is_eligible) }} over ({{ by_score }} rows unbounded preceding)
    end as selection_rank
from scored
