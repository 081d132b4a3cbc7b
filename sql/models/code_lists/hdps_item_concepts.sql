-- The concepts that each item of a list reaches, as ATLAS resolves a concept set: the item, its descendants if asked,
-- and what maps to any of those if asked. concept_ancestor holds no source concept, so an ICD concept under `codes`
-- takes the longer codes that begin with its own.
{{ hdps_config(materialized='view', enabled=hdps_is_used('hdps_list_concepts')) }}
{% if var('omop', none) %}
    with descended as (
        select
            list_key,
            part_number,
            concept_id as item_id,
            concept_id,
            takes_mapped,
            is_excluded
        from {{ ref('hdps_list_items') }}
        union all
        select
            items.list_key,
            items.part_number,
            items.concept_id as item_id,
            {{ hdps_cast('ancestry.descendant_concept_id', 'bigint') }} as concept_id,
            items.takes_mapped,
            items.is_excluded
        from {{ ref('hdps_list_items') }} as items
        inner join {{ hdps_cdm('concept_ancestor') }} as ancestry on items.concept_id = ancestry.ancestor_concept_id
        where items.takes_descendants
    ),

    reached as (
        {{ hdps_with_mapped_concepts('descended', ['list_key', 'part_number', 'item_id'], hdps_omop_reads_mappings()) }}
        {% if hdps_scans(hdps_code_lists()).values() | selectattr('match', 'eq', 'source') | list %}
            union all
            select
                typed.list_key,
                typed.part_number,
                typed.concept_id as item_id,
                {{ hdps_cast('longer.concept_id', 'bigint') }} as concept_id,
                typed.is_excluded
            from ({{ hdps_listed_concepts('source') }}) as typed
            inner join {{ hdps_cdm('concept') }} as stem on typed.concept_id = stem.concept_id
            inner join {{ hdps_cdm('concept') }} as longer
                on
                    stem.vocabulary_id = longer.vocabulary_id
                    and substring(stem.concept_code, 1, 1) = substring(longer.concept_code, 1, 1)
            where stem.vocabulary_id like 'ICD%' and longer.concept_code like (stem.concept_code || '%')
        {% endif %}
    )

    select distinct * from reached
{% endif %}
