-- Service intensity: how many records, and how many distinct codes, each entry has in a dimension's window. The two
-- are sums over the dimension's counts, and are listed here together with those, so that its records are read only once.
{% set dimensions = hdps_dimensions_with('intensity') %}
{{ hdps_config(materialized='view', enabled=dimensions | length > 0, meta={'is_kept': false}) }}

with counts as (
    {% for view in ['hdps_plain_counts', 'hdps_result_counts', 'hdps_note_counts'] if hdps_is_used(view) %}
        {{ 'union all' if not loop.first }}
        select
            entry_key,
            code_key,
            times
        from {{ ref(view) }}
        where dimension in ({{ hdps_literals(dimensions) }})
    {% endfor %}
)

select
    entry_key,
    code_key,
    times as records
from counts
union all
select
    counts.entry_key,
    measures.code_key,
    {{ hdps_cast("sum(case when measures.code = '(records)' then counts.times else 1 end)", 'integer') }} as records
from counts
inner join {{ ref('hdps_codes') }} as codes on counts.code_key = codes.code_key
inner join {{ ref('hdps_codes') }} as measures on codes.dimension = measures.dimension
where measures.kind = 'intensity'
group by counts.entry_key, measures.code_key
