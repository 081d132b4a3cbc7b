-- A note for each level of a category that nobody is in.
{% set lists = hdps_code_lists(['categories']) %}
{{ config(enabled=lists | length > 0, severity='warn', meta={'after': 'hdps_predefined'}) }}

select
    lists.study_key,
    'no patient has this level. Check its codes and `in`.' as problem
from ({{ hdps_list_rows(lists) }}) as lists
where lists.list_key not in (select distinct found.list_key from {{ ref('hdps_latest_levels') }} as found)
