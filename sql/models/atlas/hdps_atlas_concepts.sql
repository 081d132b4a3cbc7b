-- The concepts of each definition's concept sets, as Circe resolves them: each item that the vocabulary has, its
-- valid descendants if asked, and what maps to any of those if asked; less the same of the excluded items.
-- Circe reads the vocabulary once for each set. Here one reading serves them all.
{{ hdps_config(enabled=hdps_atlas() | length > 0) }}
{% if hdps_atlas() %}
    with descended as (
        select
            items.cohort_id,
            items.codeset_id,
            items.concept_id,
            items.takes_mapped,
            items.is_excluded
        from {{ ref('hdps_atlas_items') }} as items
        inner join {{ hdps_cdm('concept') }} as concept on items.concept_id = concept.concept_id
        union all
        select
            items.cohort_id,
            items.codeset_id,
            {{ hdps_cast('concept.concept_id', 'bigint') }} as concept_id,
            items.takes_mapped,
            items.is_excluded
        from {{ ref('hdps_atlas_items') }} as items
        inner join {{ hdps_cdm('concept_ancestor') }} as ancestry on items.concept_id = ancestry.ancestor_concept_id
        inner join {{ hdps_cdm('concept') }} as concept on ancestry.descendant_concept_id = concept.concept_id
        where items.takes_descendants and coalesce(concept.invalid_reason, '') not in ('D', 'U')
    ),

    reached as (
        {{ hdps_with_mapped_concepts('descended', ['cohort_id', 'codeset_id'], hdps_atlas_takes('mapped')) }}
    )

    select
        cohort_id,
        codeset_id,
        concept_id
    from reached
    group by cohort_id, codeset_id, concept_id
    having {{ hdps_count_if('is_excluded') }} = 0
{% endif %}
