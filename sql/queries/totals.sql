-- Each weight's sum over the patients with each covariate of the table `wanted`. The weights are whole
-- numbers, so that the order of addition cannot change a sum.
{% set weights = range(var('weight_count')) %}

with histogram as (
    select
        {% for weight in weights %}
            sum(weights.weight_{{ weight }}) as weight_{{ weight }},
        {% endfor %}
        counts.code_key,
        counts.records
    from {{ ref('hdps_code_counts') }} as counts
    inner join {{ var('weights') }} as weights on counts.entry_key = weights.entry_key
    where counts.code_key in (select wanted.code_key from {{ var('wanted') }} as wanted)
    group by counts.code_key, counts.records
)

select
    {% for weight in weights %}
        {{ hdps_sum('histogram.weight_' ~ weight) }} as weight_{{ weight }},
    {% endfor %}
    wanted.place
from histogram
inner join {{ var('wanted') }} as wanted on histogram.code_key = wanted.code_key
where histogram.records >= wanted.min_count
group by wanted.place
