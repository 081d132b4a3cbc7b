-- How many entries of each arm have each code exactly so many times. Every comparison is cut from this.
select
    counts.code_key,
    counts.records,
    cohort.arm_key,
    count(*) as patients
from {{ ref('hdps_code_counts') }} as counts
inner join {{ ref('hdps_cohort') }} as cohort on counts.entry_key = cohort.entry_key
group by counts.code_key, counts.records, cohort.arm_key
