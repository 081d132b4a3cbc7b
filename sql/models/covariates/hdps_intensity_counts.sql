-- Service intensity: how many records, and how many distinct codes, each entry has in a dimension's window. The two
-- are sums over the dimension's counts, and are listed here together with those, so that its records are read only once.
{% set dimensions = hdps_dimensions_with('intensity') %}
{{ config(materialized='view', enabled=dimensions | length > 0, meta={'is_kept': false}) }}

with counts as (
    select
        entry_key,
        code_key,
        records
    from ({{ hdps_counts_by_kind() }}) as all_counts
    where dimension in ({{ hdps_literals(dimensions) }})
)

select
    entry_key,
    code_key,
    records
from counts
union all
select
    counts.entry_key,
    measures.code_key,
    {{ hdps_cast("sum(case when measures.code = '(records)' then counts.records else 1 end)", 'integer') }} as records
from counts
inner join {{ ref('hdps_codes') }} as codes on counts.code_key = codes.code_key
inner join {{ ref('hdps_codes') }} as measures on codes.dimension = measures.dimension
where measures.kind = 'intensity'
group by counts.entry_key, measures.code_key
