-- The visits that are an Inpatient Visit (9201), an Emergency Room and Inpatient Visit (262), or a kind of one.
{% set is_read = true if var('omop', none) and hdps_omop_reads_visits() else false %}
{{ config(enabled=is_read) }}
{% if is_read %}
    select distinct visit_occurrence_id
    from {{ hdps_cdm('visit_occurrence') }} as visits
    where
        visit_occurrence_id is not null
        and visit_concept_id in (
            select ancestry.descendant_concept_id
            from {{ hdps_cdm('concept_ancestor') }} as ancestry
            where ancestry.ancestor_concept_id in (9201, 262)
            union all
            select 9201
            union all
            select 262
        )
{% endif %}
