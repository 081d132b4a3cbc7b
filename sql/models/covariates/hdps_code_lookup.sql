-- From a code as it was written to the keys that it counts for, with the window and result that each needs.
select
    code_map.dimension as source_dimension,
    code_map.code_system,
    code_map.raw_code,
    variants.result_key,
    variants.nearest_day,
    variants.furthest_day,
    codes.code_key
from {{ ref('hdps_code_map') }} as code_map
inner join {{ ref('hdps_variants') }} as variants on code_map.dimension = variants.source_dimension
inner join {{ ref('hdps_codes') }} as codes
    on variants.dimension = codes.dimension and code_map.code || variants.suffix = codes.code
where codes.kind != 'intensity'
