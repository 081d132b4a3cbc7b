-- The comparator and every target have patients, and there is something to compare.
{{ config(enabled=not hdps_cohort_settings().arms, meta={'after': 'hdps_arms'}) }}
{% set column = hdps_cohort_settings().treatment %}

with found as (
    select
        arm,
        row_number() over (order by sum(patients) desc, arm asc) as place
    from {{ ref('hdps_treatments') }}
    where arm is not null
    group by arm
),

summary as (
    select
        {% for place in range(1, 11) %}
            {{ "coalesce(" if loop.first else "|| coalesce(', ' || " }}min(case when place = {{ place }} then arm end), '')
        {% endfor %}
        || case when count(*) > 10 then ' and more' when count(*) = 0 then 'no rows' else '' end as arms
    from found
)

select
    'cohort' as study_key,
    {{ hdps_message(
        'nobody is in the arm ', 'arms.arm', '. The column ' ~ column ~ ' holds ', 'summary.arms',
        '. Correct `', "case when arms.is_comparator then 'comparator' else 'targets' end", '`.'
    ) }} as problem
from {{ ref('hdps_arms') }} as arms
cross join summary
left join found on arms.arm = found.arm
where found.arm is null
union all
select
    'cohort' as study_key,
    {{ hdps_message(
        'there is no arm to compare with the comparator ', 'min(arm)', '. Check the column ' ~ column ~ ' and `targets`.'
    ) }} as problem
from {{ ref('hdps_arms') }}
having count(*) = {{ 0 if hdps_cohort_settings().comparator_only else 1 }}
union all
select
    'cohort' as study_key,
    {{ hdps_message(
        'the study has ', 'count(*)', ' arms, and the limit is 200. Check that the column ' ~ column
        ~ ' names treatments, or list the `targets`.'
    ) }} as problem
from {{ ref('hdps_arms') }}
having count(*) > 200
