-- How often each entry has each kind of result of each test inside its window. A result is low, normal or high against
-- its record's own range, or falls in a quantile of hdps_result_limits. One that cannot be judged has the key 0.
{{ hdps_config(materialized='view', enabled=hdps_is_used('hdps_result_counts'), meta={'is_kept': false}) }}

{% for name, dimension in hdps_dimensions_with('result').items() %}
    {{ 'union all' if not loop.first }}
    select
        {{ hdps_literal(name) }} as dimension,
        records.entry_key,
        code_keys.code_key,
        {{ hdps_count_records(dimension) }} as times
    from (
        {% if dimension.result.quantiles %}
            select
                records.*,
                case
                    when records.result_value is null then 0
                    {% for number in range(1, dimension.result.quantiles | int) %}
                        when records.result_value <= limits.limit_{{ number }} then {{ number }}
                    {% endfor %}
                    else {{ dimension.result.quantiles | int }}
                end as result_key
            from {{ ref('hdps_windowed_records') }} as records
            left join {{ ref('hdps_result_limits') }} as limits
                on
                    limits.dimension = {{ hdps_literal(name) }}
                    and {{ hdps_has_code(dimension, 'limits') }}
                    and {{ hdps_result_unit() }} = limits.result_unit
        {% else %}
            select
                records.*,
                case
                    when records.result_value is null then 0
                    when records.result_value < records.range_low then 1
                    when records.result_value > records.range_high then 3
                    when coalesce(records.range_low, records.range_high) is not null then 2
                    else 0
                end as result_key
            from {{ ref('hdps_windowed_records') }} as records
        {% endif %}
    ) as records
    inner join {{ ref('hdps_code_lookup') }} as code_keys
        on {{ hdps_has_code(dimension, 'code_keys') }} and records.result_key = code_keys.result_key
    where
        records.dimension = {{ hdps_literal(name) }} and code_keys.source_dimension = {{ hdps_literal(name) }}
        and {{ hdps_on_days_of_code(dimension) }}
    group by records.entry_key, code_keys.code_key
{% endfor %}
