-- How often each entry has each code inside its window, in the dimensions of plain codes. Each dimension is
-- counted in a query of its own, because engines group several small tables faster than one large one.
{{ hdps_config(materialized='view', enabled=hdps_is_used('hdps_plain_counts'), meta={'is_kept': false}) }}

{% for name, dimension in hdps_dimensions_with('is_plain').items() %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal(name) }} as dimension,
        records.entry_key,
        code_keys.code_key,
        {{ hdps_count_records(dimension) }} as times
    from {{ ref('hdps_windowed_records') }} as records
    inner join {{ ref('hdps_code_lookup') }} as code_keys on {{ hdps_has_code(dimension, 'code_keys') }}
    where
        records.dimension = {{ hdps_literal(name) }} and code_keys.source_dimension = {{ hdps_literal(name) }}
        and {{ hdps_on_days_of_code(dimension) }}
    group by records.entry_key, code_keys.code_key
{% endfor %}
