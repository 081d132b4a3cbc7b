-- The selected covariates as a wide matrix: `covariate_N` is the one whose `selection_rank` in hdps_ranking is N.
-- Flags are summed as bits, 50 to a number, so that the work for each pair does not grow with the columns.
{{ hdps_config() }}
{% set k = hdps_k() %}
{% set width = ((var('warehouse', none) or {}).get('wide_columns') or [500, 500 if k is string else k] | min) | int %}
{% set words = range((width + 49) // 50) %}

with picked as (
    select
        sample_key,
        code_key,
        min_count,
        selection_rank - 1 - {{ hdps_mod('selection_rank - 1', 50) }} as first_place,
        {{ hdps_cast('power(' ~ hdps_number(2) ~ ', ' ~ hdps_mod('selection_rank - 1', 50) ~ ')', 'bigint') }} as bit_value
    from {{ ref('hdps_ranking') }}
    where selected and selection_rank <= {{ width }}
),

members as (
    select
        samples.sample_key,
        samples.target,
        samples.comparator,
        samples.outcome,
        cohort.entry_key,
        cohort.patient_id,
        cohort.arm
    from {{ ref('hdps_samples') }} as samples
    cross join {{ ref('hdps_cohort') }} as cohort
    left join {{ ref('hdps_cases') }} as cases on cohort.entry_key = cases.entry_key and samples.outcome = cases.outcome
    {% if hdps_is_used('hdps_outsiders') %}
        left join {{ ref('hdps_outsiders') }} as outsiders
            on cohort.entry_key = outsiders.entry_key and samples.target_key = outsiders.target_key
    {% endif %}
    where
        cohort.arm_key in (0, samples.target_key) and coalesce(cases.is_at_risk, true)
        {{ 'and outsiders.entry_key is null' if hdps_is_used('hdps_outsiders') }}
),

packed as (
    select
        {% for word in words %}
            {% set bits = 'case when picked.first_place = ' ~ 50 * word ~ ' then picked.bit_value else 0 end' %}
            {{ hdps_sum(bits) }} as word_{{ word }},
        {% endfor %}
        picked.sample_key,
        counts.entry_key
    from {{ ref('hdps_code_counts') }} as counts
    inner join picked on counts.code_key = picked.code_key
    where counts.records >= picked.min_count
    group by picked.sample_key, counts.entry_key
)

select
    members.target,
    members.comparator,
    members.outcome,
    members.patient_id,
    {% for place in range(width) %}
        {% set bit = 2 ** (place % 50) %}
        case when {{ hdps_mod('packed.word_' ~ place // 50, 2 * bit) }} >= {{ bit }} then 1 else 0 end
            as covariate_{{ place + 1 }},
    {% endfor %}
    members.arm
from members
left join packed on members.sample_key = packed.sample_key and members.entry_key = packed.entry_key
