-- Each weight's sum in each arm, over the patients with each covariate of the table `wanted`. The weights
-- are whole numbers, so that the order of addition cannot change a sum.
{% set weights = var('weight_columns') %}

with histogram as (
    select
        {% for weight in weights %}
            sum({{ weight }}) as {{ weight }},
        {% endfor %}
        treated,
        code_key,
        records
    from ({{ hdps_counts_with(var('weights'), ['treated'] + weights) }}) as counts
    group by treated, code_key, records
)

select
    {% for weight in weights %}
        {{ hdps_sum('histogram.' ~ weight) }} as {{ weight }},
    {% endfor %}
    histogram.treated,
    wanted.place
from histogram
inner join {{ var('wanted') }} as wanted on histogram.code_key = wanted.code_key
where histogram.records >= wanted.min_count
group by histogram.treated, wanted.place
