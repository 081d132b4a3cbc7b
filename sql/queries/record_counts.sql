-- Every dimension and arm, also where there is no record.
with totals as (
    select
        variants.source_dimension as dimension,
        coalesce({{ hdps_sum('counts.records') }}, 0) as records
    from (select distinct source_dimension from {{ ref('hdps_code_variants') }}) as variants
    left join {{ ref('hdps_record_counts') }} as counts on variants.source_dimension = counts.dimension
    group by variants.source_dimension
)

select
    totals.dimension,
    arms.arm,
    totals.records as {{ hdps_quote('read') }},
    coalesce(counts.records, 0) as matched,
    {% for column in ['undated', 'in_window', 'excluded', 'unmapped'] %}
        coalesce(counts.{{ column }}, 0) as {{ column }},
    {% endfor %}
    counts.first_date,
    counts.last_date
from totals
cross join {{ ref('hdps_arms') }} as arms
left join {{ ref('hdps_record_counts') }} as counts on totals.dimension = counts.dimension and arms.arm = counts.arm
order by totals.dimension, arms.arm_key
