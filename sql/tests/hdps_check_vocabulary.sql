-- The vocabulary can give each list its records. Without ancestry a concept would lose its descendants, a
-- concept that is not standard is in no record's standard column, and one of another domain is in another table.
{% set lists = hdps_concept_lists() %}
{{ config(enabled=lists | length > 0, meta={'after': 'hdps_list_items'}) }}
{% if lists %}
    select
        lists.study_key,
        {{ hdps_message(
            '', 'count(distinct typed.concept_id)', ' of its ids, such as ', 'min(typed.concept_id)',
            ', are not standard concepts, so no record has them. Give the concepts that they map to, or set `match: source`.'
        ) }} as problem
    from ({{ hdps_listed_concepts('standard') }}) as typed
    inner join ({{ hdps_list_rows(lists) }}) as lists on typed.list_key = lists.list_key
    inner join {{ hdps_cdm('concept') }} as concept on typed.concept_id = concept.concept_id
    cross join ({{ hdps_standard_concepts() }}) as known
    where coalesce(concept.standard_concept, '') not in ('S', 'C') and known.concepts > 0
    group by lists.study_key
    union all
    select
        lists.study_key,
        {{ hdps_message(
            '', 'count(distinct typed.concept_id)', ' of its concepts, such as ', 'min(typed.concept_id)', ', are of the domain ',
            'concept.domain_id', ', whose table it does not read. Add that table to `in`, or remove them.'
        ) }} as problem
    from ({{ hdps_listed_concepts('standard') }}) as typed
    inner join ({{ hdps_list_rows(lists) }}) as lists on typed.list_key = lists.list_key
    inner join {{ hdps_cdm('concept') }} as concept on typed.concept_id = concept.concept_id
    where
        not typed.is_excluded
        and concept.standard_concept = 'S'
        and {{ hdps_in_unread_domain(lists | rejectattr('role', 'eq', 'left_out'), 'typed.list_key', 'concept.domain_id') }}
    group by lists.study_key, concept.domain_id
    {% if not hdps_is_declared_absent('concept_ancestor') %}
        union all
        select
            'omop' as study_key,
            {{ hdps_literal(
                'concept_ancestor is absent or empty, so code lists would miss the descendants of their concepts. Give '
                ~ 'the vocabulary as `omop.vocabulary`, or write `tables: {concept_ancestor: none}` if the lists are complete.'
            ) }} as problem
        from (select count(*) as pairs from {{ hdps_cdm('concept_ancestor') }} as ancestry) as counted
        cross join (
            select count(*) as items from {{ ref('hdps_list_items') }}
            where takes_descendants
        ) as asking
        where counted.pairs = 0 and asking.items > 0
    {% endif %}
{% endif %}
