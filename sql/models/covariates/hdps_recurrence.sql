-- The smallest count at each level of a candidate: once, its median, and its 75th percentile among the
-- patients who have the code.
{% set min_count = hdps_choice('cutoffs', hdps_analysis().cutoffs, {
    'exact': 'ceil(%s)', 'floor': 'floor(%s)', 'above': 'floor(%s) + 1',
}) %}

with running as (
    select
        histogram.sample_key,
        histogram.code_key,
        histogram.records,
        candidates.patients,
        sum(histogram.patients) over (
            partition by histogram.sample_key, histogram.code_key
            order by histogram.records rows between unbounded preceding and current row
        ) as patients_so_far
    from {{ ref('hdps_sample_histogram') }} as histogram
    inner join {{ ref('hdps_candidates') }} as candidates
        on histogram.sample_key = candidates.sample_key and histogram.code_key = candidates.code_key
),

quartiles as (
    select
        sample_key,
        code_key,
        {{ hdps_quartile(2, 'records', 'patients_so_far', 'patients') }} as second_quartile,
        {{ hdps_quartile(3, 'records', 'patients_so_far', 'patients') }} as third_quartile
    from running
    group by sample_key, code_key
),

levels as (
    {% for level in ['once', 'sporadic', 'frequent'] %}
        {{ 'union all' if not loop.first }}
        select
            {{ loop.index }} as level_order,
            {{ hdps_literal(level) }} as level
    {% endfor %}
)

select
    quartiles.sample_key,
    quartiles.code_key,
    levels.level_order,
    levels.level,
    cast(case levels.level_order
        when 1 then 1
        when 2 then {{ min_count | format('quartiles.second_quartile') }}
        else {{ min_count | format('quartiles.third_quartile') }}
    end as {{ hdps_type('integer') }}) as min_count
from quartiles
cross join levels
