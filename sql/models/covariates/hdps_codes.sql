-- The codes that can become covariates, numbered in byte order of dimension and code.
with codes as (
    select
        dimension,
        code,
        min(comparable_code) as comparable_code
    from {{ ref('hdps_code_map') }}
    where code is not null
    group by dimension, code
)

select
    {{ hdps_cast(
        'row_number() over (order by ' ~ hdps_bytewise('codes.dimension') ~ ', ' ~ hdps_bytewise('codes.code') ~ ')',
        'integer'
    ) }} as code_key,
    codes.dimension,
    codes.code,
    labels.label,
    labels.chapter
from codes
left join {{ ref('hdps_code_labels') }} as labels
    on codes.dimension = labels.dimension and codes.comparable_code = labels.comparable_code
