-- From a code as it was written to the keys that it counts for, each with the days and the kind of result that it needs.
-- hdps_windowed_records decides how far the lookback reaches. The days here only share its records out among a
-- dimension's several windows, so the nearest and the furthest edge of those are left open.
{{ hdps_config() }}
{% set skips_index_drug = hdps_dimensions_recoding_drugs() | length > 0 %}

with variants as (
    select
        source_dimension,
        dimension,
        result_key,
        suffix,
        case when nearest_day = min(nearest_day) over (partition by source_dimension) then -2147483647 else nearest_day end
            as nearest_day,
        case when furthest_day = max(furthest_day) over (partition by source_dimension) then 2147483647 else furthest_day end
            as furthest_day
    from {{ ref('hdps_code_variants') }}
),

-- `distinct` keeps a planner from joining the two lists of codes on their dimension alone.
counted as (
    select distinct
        code_map.dimension as source_dimension,
        code_map.code_system,
        code_map.raw_code,
        variants.result_key,
        {% if skips_index_drug %}
            -- A study drug under a code from another column counts only from the day before the index date.
            case
                when drugs.scan is null then variants.nearest_day  -- noqa: RF01
                else greatest(variants.nearest_day, 1)
            end as nearest_day,
        {% else %}
            variants.nearest_day,
        {% endif %}
        variants.furthest_day,
        variants.dimension,
        code_map.code || variants.suffix as code
    from {{ ref('hdps_code_map') }} as code_map
    inner join variants on code_map.dimension = variants.source_dimension
    {% if skips_index_drug %}
        left join {{ ref('hdps_drug_codes') }} as drugs
            on
                'standard ' || code_map.dimension = drugs.scan
                and code_map.code_system = drugs.code_system
                and code_map.raw_code = drugs.raw_code
    {% endif %}
)

select
    counted.source_dimension,
    counted.code_system,
    counted.raw_code,
    counted.result_key,
    counted.nearest_day,
    counted.furthest_day,
    codes.code_key
from counted
inner join {{ ref('hdps_codes') }} as codes on counted.dimension = codes.dimension and counted.code = codes.code
where codes.kind != 'intensity'
