-- In how many of its notes inside the window each entry has each word or pair of words.
{{ hdps_config(materialized='view', enabled=hdps_is_used('hdps_note_counts'), meta={'is_kept': false}) }}

{% for name, dimension in hdps_dimensions_with('text').items() %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal(name) }} as dimension,
        records.entry_key,
        code_keys.code_key,
        {{ hdps_count_records(dimension) }} as times
    from {{ ref('hdps_note_terms') }} as records
    inner join {{ ref('hdps_code_lookup') }} as code_keys on records.raw_code = code_keys.raw_code
    where
        records.dimension = {{ hdps_literal(name) }} and code_keys.source_dimension = {{ hdps_literal(name) }}
        and {{ hdps_on_days_of_code(dimension) }}
    group by records.entry_key, code_keys.code_key
{% endfor %}
