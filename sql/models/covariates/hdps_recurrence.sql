-- The smallest count at each level of a candidate: once, and the median and 75th percentile among the
-- patients who have the code. An ever flag has one level. Service intensity is cut above each quartile of
-- the whole sample, patients without a record included.
{{ hdps_config() }}
{% set rounding = hdps_choice('cutoffs', hdps_analysis().cutoffs, {
    'exact': 'ceil(%s)', 'floor': 'floor(%s)', 'above': 'floor(%s) + 1',
}) %}
{% set levels = [
    ('code', 'once', '1'),
    ('code', 'sporadic', rounding | format('quartiles.quartile_2')),
    ('code', 'frequent', rounding | format('quartiles.quartile_3')),
    ('ever', 'ever', '1'),
    ('intensity', 'above_q1', 'floor(quartiles.quartile_1) + 1'),
    ('intensity', 'above_median', 'floor(quartiles.quartile_2) + 1'),
    ('intensity', 'above_q3', 'floor(quartiles.quartile_3) + 1'),
] %}

with running as (
    select
        histogram.sample_key,
        histogram.code_key,
        candidates.kind,
        histogram.records,
        candidates.zeros,
        candidates.zeros + candidates.patients as patients,
        candidates.zeros + sum(histogram.patients) over (
            partition by histogram.sample_key, histogram.code_key
            order by histogram.records rows between unbounded preceding and current row
        ) as so_far
    from {{ ref('hdps_sample_histogram') }} as histogram
    inner join {{ ref('hdps_candidates') }} as candidates
        on histogram.sample_key = candidates.sample_key and histogram.code_key = candidates.code_key
),

quartiles as (
    select
        {% for quarters in [1, 2, 3] %}
            {{ hdps_quartile(quarters, 'records', 'so_far', 'patients', 'zeros') }} as quartile_{{ quarters }},
        {% endfor %}
        sample_key,
        code_key,
        kind
    from running
    group by sample_key, code_key, kind
),

levels as (
    {% for kind, level, _ in levels %}
        {{ 'union all' if not loop.first }}
        select
            {{ loop.index }} as level_order,
            '{{ kind }}' as kind,
            '{{ level }}' as level
    {% endfor %}
)

select
    quartiles.sample_key,
    quartiles.code_key,
    levels.level_order,
    levels.level,
    cast(case levels.level_order
        {% for _, _, min_count in levels %}
            when {{ loop.index }} then {{ min_count }}
        {% endfor %}
    end as {{ hdps_type('integer') }}) as min_count
from quartiles
inner join levels on quartiles.kind = levels.kind
