-- The ranking as people read it, with the top `k` selected.
{{ hdps_config() }}
{% set k = hdps_k() %}
{% set last_place = hdps_auto_k('samples') if k == 'auto' else k %}

select
    samples.target,
    samples.comparator,
    samples.outcome,
    ranks.rank,
    codes.dimension,
    codes.code,
    ranks.level,
    ranks.min_count,
    ranks.patients,
    ranks.pc1,
    ranks.pc0,
    ranks.rr_ce,
    ranks.rr_cd,
    ranks.bias,
    ranks.abs_log_bias,
    coalesce(ranks.selection_rank {{ '> 0' if k == 'all' else '<= ' ~ last_place }}, false) as selected,
    ranks.instrument_like,
    codes.label,
    codes.chapter,
    ranks.patients_target,
    ranks.patients_comparator,
    ranks.events,
    ranks.selection_rank,
    ranks.sample_key,
    ranks.code_key
from {{ ref('hdps_ranks') }} as ranks
inner join {{ ref('hdps_samples') }} as samples on ranks.sample_key = samples.sample_key
inner join {{ ref('hdps_codes') }} as codes on ranks.code_key = codes.code_key
