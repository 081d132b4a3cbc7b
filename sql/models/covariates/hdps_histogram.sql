-- How many entries of each arm have each code exactly so many times. Every comparison is cut from this.
{{ hdps_config() }}
select
    code_key,
    records,
    arm_key,
    count(*) as patients
from ({{ hdps_counts_with(ref('hdps_cohort'), ['arm_key']) }}) as counts
group by code_key, records, arm_key
