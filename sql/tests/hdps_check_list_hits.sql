-- A note for each list that finds nobody, as a misspelt one would, and for records that no window can hold.
{% set lists = hdps_code_lists(['include', 'exclude', 'histories', 'scores', 'outcomes']) %}
{{ config(enabled=lists | length > 0, severity='warn', meta={'after': 'hdps_list_hits'}) }}

with found as (
    select
        list_key,
        {{ hdps_count_if('has_undated') }} as undated
    from {{ ref('hdps_list_hits') }}
    group by list_key
)

select
    lists.study_key,
    case
        when found.list_key is null then 'no patient has a record of this list in its window. Check its codes and `in`.'
        else {{ hdps_message('records of this list have no date, and do not count (patients: ', 'found.undated', ').') }}
    end as problem
from ({{ hdps_list_rows(lists) }}) as lists
left join found on lists.list_key = found.list_key
where found.list_key is null or found.undated > 0
