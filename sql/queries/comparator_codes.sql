-- How many of the comparator's entries have each code.
select
    codes.dimension,
    codes.code,
    codes.label,
    {{ hdps_sum('histogram.patients') }} as patients
from {{ ref('hdps_histogram') }} as histogram
inner join {{ ref('hdps_codes') }} as codes on histogram.code_key = codes.code_key
where histogram.arm_key = 0
group by codes.dimension, codes.code, codes.label
