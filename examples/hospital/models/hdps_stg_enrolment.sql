-- A patient is under the hospital's eye from the first encounter to the last.
{{ hdps_duck.hdps_use_macros() }}

select
    {{ hdps_duck.hdps_cast('mrn', 'bigint') }} as patient_id,
    min(arrived_on) as start_date,
    max(left_on) as end_date
from {{ source('ehr', 'encounter') }}
group by mrn
