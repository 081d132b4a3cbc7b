-- Each weight's sum in each arm, over the patients with each covariate of the table `wanted`. The weights
-- are whole numbers, so that the order of addition cannot change a sum.
{% set weights = range(var('weight_count')) %}

with histogram as (
    select
        {% for weight in weights %}
            sum(weights.weight_{{ weight }}) as weight_{{ weight }},
        {% endfor %}
        weights.treated,
        counts.code_key,
        counts.records
    from {{ ref('hdps_code_counts') }} as counts
    inner join {{ var('weights') }} as weights on counts.entry_key = weights.entry_key
    group by weights.treated, counts.code_key, counts.records
)

select
    {% for weight in weights %}
        {{ hdps_sum('histogram.weight_' ~ weight) }} as weight_{{ weight }},
    {% endfor %}
    histogram.treated,
    wanted.place
from histogram
inner join {{ var('wanted') }} as wanted on histogram.code_key = wanted.code_key
where histogram.records >= wanted.min_count
group by histogram.treated, wanted.place
