-- Somebody has each measurement. Otherwise the study would name a covariate and adjust for nothing.
{% set lists = hdps_code_lists(['measurements']) %}
{{ config(enabled=lists | length > 0, meta={'after': 'hdps_predefined'}) }}

select
    lists.study_key,
    'no patient has a value in its window. Check its codes, `unit` and `plausible`.' as problem
from ({{ hdps_list_rows(lists) }}) as lists
where lists.list_key not in (select distinct found.list_key from {{ ref('hdps_measurements') }} as found)
