select
    dimension,
    arm,
    records,
    unmapped,
    {{ hdps_cast('unmapped', 'double') }} / records as share
from {{ ref('hdps_omop_unmapped') }}
order by dimension, arm_key
