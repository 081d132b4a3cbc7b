-- How many of a definition's inclusion rules, taken in order, each person's best entry event meets.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}

with numbered as (
    select
        cohort_id,
        person_id,
        inclusion_rule_id,
        dense_rank() over (partition by cohort_id, person_id, event_id order by inclusion_rule_id) as place
    from {{ ref('hdps_atlas_inclusions') }}
),

unbroken as (
    select
        cohort_id,
        person_id,
        0 as rules_met
    from {{ ref('hdps_atlas_events') }}
    union all
    select
        cohort_id,
        person_id,
        inclusion_rule_id + 1 as rules_met
    from numbered
    where place = inclusion_rule_id + 1
)

select
    cohort_id,
    person_id,
    max(rules_met) as rules_met
from unbroken
group by cohort_id, person_id
