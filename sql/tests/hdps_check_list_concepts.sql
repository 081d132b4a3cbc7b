-- Notes on the items of a list that find nothing, here as in ATLAS: a concept that the vocabulary lacks, one whose
-- records go in another table, and one that no record can have as its standard concept.
{% set lists = hdps_concept_lists() %}
{% set most_items = 50 %}
{{ config(enabled=lists | length > 0, severity='warn', meta={'after': 'hdps_list_concepts'}) }}
{% set concept_sets = [] %}
{% for scan in hdps_scans(lists).values() if scan.match == 'standard' %}
    {% do concept_sets.extend(scan.parts | selectattr('concepts')) %}
{% endfor %}
{% if lists %}
    with named as (
        select distinct
            lists.list_key,
            lists.study_key,
            items.part_number,
            items.concept_id,
            items.takes_descendants,
            items.is_excluded,
            concept.domain_id,
            concept.concept_name,
            concept.concept_id as known_id,
            coalesce(concept.standard_concept, '') as standard_concept,
            coalesce(concept.invalid_reason, '') as invalid_reason
        from {{ ref('hdps_list_items') }} as items
        inner join ({{ hdps_list_rows(lists) }}) as lists on items.list_key = lists.list_key
        left join {{ hdps_cdm('concept') }} as concept on items.concept_id = concept.concept_id
    ),

    idle as (
        select
            named.study_key,
            named.concept_id,
            named.concept_name,
            case
                when named.invalid_reason in ('D', 'U') then 'retired'
                when named.standard_concept = 'C' then 'a class, without its descendants'
                else 'not standard'
            end as reason,
            case when named.is_excluded then 'excluding' else 'including' end as purpose,
            row_number() over (partition by named.study_key order by named.concept_id, named.part_number) as place,
            count(*) over (partition by named.study_key) as items
        from named
        cross join ({{ hdps_standard_concepts() }}) as known
        where
            known.concepts > 0
            and named.known_id is not null
            and named.standard_concept != 'S'
            and not (named.standard_concept = 'C' and named.takes_descendants)
            and (
                1 = 0
                {% for part in concept_sets %}
                    or (named.list_key = {{ part.key }} and named.part_number = {{ part.number }})
                {% endfor %}
            )
    )

    select
        study_key,
        {{ hdps_message(
            'the vocabulary lacks ', 'count(distinct concept_id)', ' of its ids, such as ', 'min(concept_id)',
            ', so only records with that very id count. Check that it is a concept_id and not a concept_code.'
        ) }} as problem
    from named
    where known_id is null
    group by study_key
    union all
    select
        study_key,
        {{ hdps_message(
            '', 'count(distinct concept_id)', ' of its concepts, such as ', 'min(concept_id)', ', are of the domain ',
            'domain_id', ', whose table it does not read. Add that to `in`.'
        ) }} as problem
    from named
    where not is_excluded and {{ hdps_in_unread_domain(lists, 'list_key', 'domain_id') }}
    group by study_key, domain_id
    union all
    select
        study_key,
        {{ hdps_message(
            'the item ', 'concept_id', ' (', 'concept_name', ') is ', 'reason', ', so ', 'purpose',
            ' it changes nothing in a CDM of standard concepts, as in ATLAS. Name the concept that it maps to, or '
            ~ 'compare with the source concepts by `match: source`.'
        ) }} as problem
    from idle
    where place <= {{ most_items }}
    union all
    select
        study_key,
        {{ hdps_message('', 'items - ' ~ most_items, ' more of its items are not standard concepts either.') }} as problem
    from idle
    where place = {{ most_items + 1 }}
{% endif %}
