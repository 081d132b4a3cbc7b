-- Each list's total comes first, then the terms that the study gives, and then the other codes that it took in.
select
    list_role as role,
    nullif(part_of, '') as part_of,
    list_name as name,
    dimension as source,
    kind,
    term as code,
    label,
    category,
    reach,
    patients
from {{ ref('hdps_list_counts') }}
order by
    list_key,
    case kind when 'total' then 1 when 'listed' then 2 when 'excepted' then 3 else 4 end,
    {{ hdps_bytewise('dimension') }},
    {{ hdps_bytewise('term') }}
