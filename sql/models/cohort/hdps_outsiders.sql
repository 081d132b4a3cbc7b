-- The entries that a comparison leaves out, because they entered when its other drug was not in use. One of the
-- comparator's entries may be outside one comparison and inside another.
{{ hdps_config(enabled=hdps_is_used('hdps_outsiders')) }}

select
    periods.target_key,
    cohort.entry_key,
    cohort.arm_key
from {{ ref('hdps_shared_periods') }} as periods
cross join {{ ref('hdps_cohort') }} as cohort
where
    cohort.arm_key in (0, periods.target_key)
    and (cohort.index_date < periods.first_date or cohort.index_date > periods.last_date)
