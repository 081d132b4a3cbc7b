-- The selected covariates as a long matrix: a row wherever a patient of the sample has the flag.
{{ hdps_config() }}
select
    ranking.target,
    ranking.comparator,
    ranking.outcome,
    cohort.patient_id,
    ranking.rank,
    ranking.dimension,
    ranking.code,
    ranking.level
from {{ ref('hdps_code_counts') }} as counts
inner join {{ ref('hdps_ranking') }} as ranking on counts.code_key = ranking.code_key
inner join {{ ref('hdps_cohort') }} as cohort on counts.entry_key = cohort.entry_key
left join {{ ref('hdps_cases') }} as cases on counts.entry_key = cases.entry_key and ranking.outcome = cases.outcome
{% if hdps_is_used('hdps_outsiders') %}
    inner join {{ ref('hdps_samples') }} as samples on ranking.sample_key = samples.sample_key
    left join {{ ref('hdps_outsiders') }} as outsiders
        on counts.entry_key = outsiders.entry_key and samples.target_key = outsiders.target_key
{% endif %}
where
    ranking.selected
    and counts.records >= ranking.min_count
    and cohort.arm in (ranking.target, ranking.comparator)
    and coalesce(cases.is_at_risk, true)
    {{ 'and outsiders.entry_key is null' if hdps_is_used('hdps_outsiders') }}
