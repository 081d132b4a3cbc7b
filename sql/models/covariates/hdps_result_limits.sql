-- Where each test's results are cut into quantiles: the smallest value at or below which that share of its
-- results lie, among the results inside the windows of all compared arms. Each unit of a test is cut apart.
{% set dimensions = {} %}
{% for name, dimension in hdps_dimensions_with('result').items() if dimension.result.quantiles %}
    {% do dimensions.update({name: dimension}) %}
{% endfor %}
{{ hdps_config(enabled=dimensions | length > 0) }}

with tests as (
    select distinct
        dimension,
        code_system,
        raw_code,
        full_code
    from {{ ref('hdps_code_map') }}
),

histogram as (
    {% for name, dimension in dimensions.items() %}
        {{ 'union all' if not loop.first }}
        select
            tests.dimension,
            tests.full_code,
            {{ hdps_result_unit() }} as result_unit,
            records.result_value,
            {{ dimension.result.quantiles | int }} as quantiles,
            sum(records.copies) as results
        from {{ ref('hdps_windowed_records') }} as records
        inner join tests on {{ hdps_has_code(dimension, 'tests') }}
        where
            records.dimension = {{ hdps_literal(name) }} and tests.dimension = {{ hdps_literal(name) }}
            and records.result_value is not null
        group by tests.dimension, tests.full_code, {{ hdps_result_unit() }}, records.result_value
    {% endfor %}
),

running as (
    select
        dimension,
        full_code,
        result_unit,
        result_value,
        quantiles * sum(results) over (
            partition by dimension, full_code, result_unit order by result_value
            rows between unbounded preceding and current row
        ) as scaled_so_far,
        sum(results) over (partition by dimension, full_code, result_unit) as all_results
    from histogram
)

select
    {% for number in range(1, 10) %}
        min(case when running.scaled_so_far >= {{ number }} * running.all_results then running.result_value end)
            as limit_{{ number }},
    {% endfor %}
    tests.dimension,
    tests.code_system,
    tests.raw_code,
    running.result_unit
from running
inner join tests on running.dimension = tests.dimension and running.full_code = tests.full_code
group by tests.dimension, tests.code_system, tests.raw_code, running.result_unit
