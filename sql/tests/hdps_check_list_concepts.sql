-- A note where a list names a concept that the vocabulary lacks, or one whose records go in another table.
{% set lists = hdps_concept_lists() %}
{{ config(enabled=lists | length > 0, severity='warn', meta={'after': 'hdps_list_concepts'}) }}
{% set domain_ids = {
    'conditions': 'Condition', 'drugs': 'Drug', 'procedures': 'Procedure', 'measurements': 'Measurement',
    'observations': 'Observation', 'devices': 'Device', 'visits': 'Visit',
} %}
{% if lists %}
    with named as (
        select
            lists.list_key,
            lists.study_key,
            items.concept_id,
            items.is_excluded,
            concept.domain_id,
            concept.concept_id as known_id
        from {{ ref('hdps_list_items') }} as items
        inner join ({{ hdps_list_rows(lists) }}) as lists on items.list_key = lists.list_key
        left join {{ hdps_cdm('concept') }} as concept on items.concept_id = concept.concept_id
    )

    select
        study_key,
        {{ hdps_words(
            'the vocabulary lacks ', 'count(distinct concept_id)', ' of its ids, such as ', 'min(concept_id)',
            ', so only records with that very id count. Check that it is a concept_id and not a concept_code.'
        ) }} as problem
    from named
    where known_id is null
    group by study_key
    union all
    select
        study_key,
        {{ hdps_words(
            '', 'count(distinct concept_id)', ' of its concepts, such as ', 'min(concept_id)', ', are of the domain ',
            'domain_id', ', whose table it does not read. Add that to `in`.'
        ) }} as problem
    from named
    where
        not is_excluded and domain_id in ({{ hdps_literals(domain_ids.values() | list) }}) and (
            1 = 0
            {% for list in lists %}
                {% set read = [] %}
                {% for domain in list.domains %}{% do read.append(domain_ids[domain]) %}{% endfor %}
                or (list_key = {{ list.key }} and domain_id not in ({{ hdps_literals(read) }}))
            {% endfor %}
        )
    group by study_key, domain_id
{% endif %}
