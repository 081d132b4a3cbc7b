-- Both arms of a comparison have patients in the period to which it is restricted.
{{ config(enabled=hdps_is_used('hdps_outsiders'), meta={'after': 'hdps_outsiders'}) }}

with sizes as (
    select
        arm_key,
        count(*) as patients
    from {{ ref('hdps_cohort') }}
    group by arm_key
),

outside as (
    select
        target_key,
        arm_key,
        count(*) as patients
    from {{ ref('hdps_outsiders') }}
    group by target_key, arm_key
)

select distinct
    'cohort' as study_key,
    {{ hdps_message(
        'the arm ', 'arms.arm', ' and the comparator were never in use at the same time, so a change over the years '
        ~ 'cannot be told from an effect of treatment. Check the index dates, leave that arm out of `targets`, or '
        ~ 'set `shared_period: false` to compare them all the same.'
    ) }} as problem
from outside
inner join sizes on outside.arm_key = sizes.arm_key and outside.patients = sizes.patients
inner join {{ ref('hdps_arms') }} as arms on outside.target_key = arms.arm_key
