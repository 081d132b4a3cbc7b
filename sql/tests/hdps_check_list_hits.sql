-- A note for each list that finds nobody, as a misspelt one would, and for records that no window can hold.
-- A long score, such as Charlson's, has rare conditions, so it gets a note only if nobody has any.
{% set lists = hdps_code_lists(['include', 'exclude', 'histories', 'scores', 'outcomes']) %}
{% set scores = hdps_code_lists(['scores']) | groupby('part_of') %}
{% set long_scores, conditions = [], [] %}
{% for name, items in scores if items | length > 10 %}
    {% do long_scores.append((name, items)) %}
    {% do conditions.extend(items) %}
{% endfor %}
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
where
    found.undated > 0
    or (found.list_key is null {{ 'and lists.list_key not in (' ~ hdps_list_keys(conditions) ~ ')' if conditions }})
{% for name, items in long_scores %}
    union all
    select
        {{ hdps_literal('cohort.scores.' ~ name) }} as study_key,
        'no patient has any of its conditions in the window. Check `in`, and the `coding` of that dimension.' as problem
    from (select count(*) as conditions from found where list_key in ({{ hdps_list_keys(items) }})) as counted
    where counted.conditions = 0
{% endfor %}
