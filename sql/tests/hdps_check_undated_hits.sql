-- Few of the patients who have a record of a list have one without a date, which no window can hold.
{% set dimensions, lists = hdps_dimensions(with_list_sources=true), [] %}
{% for list in hdps_code_lists(['include', 'exclude', 'histories', 'scores', 'outcomes']) %}
    {% for part in list.parts if dimensions[part.source].undated is none %}{% do lists.append(list) if loop.first %}{% endfor %}
{% endfor %}
{{ config(enabled=lists | length > 0, meta={'after': 'hdps_list_hits'}) }}

select
    lists.study_key,
    {{ hdps_message(
        '', hdps_count_if('hits.has_undated'), ' of the ', 'count(*)',
        ' patients with a record of this list have one without a date, '
        ~ 'which would not count. Complete the dates, or set `undated: drop` on its dimension.'
    ) }} as problem
from {{ ref('hdps_list_hits') }} as hits
inner join ({{ hdps_list_rows(lists) }}) as lists on hits.list_key = lists.list_key
group by lists.study_key
having {{ hdps_count_if('hits.has_undated') }} >= 5 and 20 * {{ hdps_count_if('hits.has_undated') }} > count(*)
