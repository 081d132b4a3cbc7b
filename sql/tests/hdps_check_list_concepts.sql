-- A note where the vocabulary cannot serve a list: it lacks a concept, or has no ancestry at all.
{% set lists = [] %}
{% for list in hdps_code_lists() if var('omop', none) %}
    {% if not list.parts | selectattr('source', 'eq', 'cohort') | list %}{% do lists.append(list) %}{% endif %}
{% endfor %}
{{ config(enabled=lists | length > 0, severity='warn', meta={'after': 'hdps_list_concepts'}) }}
{% if lists %}
    select
        lists.study_key,
        {{ hdps_words(
            'the vocabulary has no concept ', 'min(items.concept_id)', ' (ids like it: ', 'count(distinct items.concept_id)',
            '), so only records with that very id count. Check that it is a concept_id and not a concept_code.'
        ) }} as problem
    from {{ ref('hdps_list_items') }} as items
    inner join ({{ hdps_list_rows(lists) }}) as lists on items.list_key = lists.list_key
    left join {{ hdps_cdm('concept') }} as concept on items.concept_id = concept.concept_id
    where concept.concept_id is null
    group by lists.study_key
    union all
    select
        'omop' as study_key,
        'concept_ancestor is empty, so a concept has no descendants and nothing rolls up.' as problem
    from {{ hdps_cdm('concept_ancestor') }} as ancestry
    having count(*) = 0
{% endif %}
