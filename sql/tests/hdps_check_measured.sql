-- A note for each measurement that nobody has, and each level of a category that nobody is in.
{% set measurements, levels = hdps_code_lists(['measurements']), hdps_code_lists(['categories']) %}
{{ config(enabled=(measurements + levels) | length > 0, severity='warn', meta={'after': 'hdps_predefined'}) }}

{{ hdps_no_rows(study_key='text', problem='text') }}
{% for model, lists, problem in [
    ('hdps_measurements', measurements, 'no patient has a value in its window. Check its codes, `unit` and `plausible`.'),
    ('hdps_latest_levels', levels, 'no patient has this level. Check its codes and `in`.'),
] if lists %}
    union all
    select
        lists.study_key,
        '{{ problem }}' as problem
    from ({{ hdps_list_rows(lists) }}) as lists
    where lists.list_key not in (select distinct found.list_key from {{ ref(model) }} as found)
{% endfor %}
