-- The codes that the records of one dimension hold, each as a code list would give it, with its name and its number
-- of records. A concept stands for its descendants too, so it counts their records. Any other code takes the name of
-- itself, or else of its shortened form, its group or the category before its dot.
{% set name = var('dimension', 'dx') %}
{% set dimension = hdps_dimensions(with_list_sources=true)[name] %}
select
    code,
    label,
    records
from (
    {% if dimension.domain and dimension.domain != 'cohort' %}
        with recorded as (
            select
                concept_id,
                count(*) as records
            from {{ ref('hdps_stg_records') }}
            where dimension = {{ hdps_literal(name) }} and concept_id is not null
            group by concept_id
        ),

        lineage as (
            select
                concept_id as ancestor_id,
                concept_id,
                records
            from recorded
            union distinct
            select
                {{ hdps_cast('ancestry.ancestor_concept_id', 'bigint') }} as ancestor_id,
                recorded.concept_id,
                recorded.records
            from recorded
            inner join {{ hdps_cdm('concept_ancestor') }} as ancestry on recorded.concept_id = ancestry.descendant_concept_id
        ),

        totals as (
            select
                ancestor_id,
                {{ hdps_sum('records') }} as records
            from lineage
            group by ancestor_id
        )

        select
            {{ hdps_cast('totals.ancestor_id', 'text') }} as code,
            min(concept.concept_name || coalesce(
                ' (' || concept.vocabulary_id || ' ' || concept.concept_code || ')', ''
            )) as label,
            totals.records
        from totals
        left join {{ hdps_cdm('concept') }} as concept on totals.ancestor_id = concept.concept_id
        group by totals.ancestor_id, totals.records
    {% elif dimension.domain %}
        select
            raw_code as code,
            {{ hdps_cast('null', 'text') }} as label,
            count(*) as records
        from {{ ref('hdps_stg_records') }}
        where dimension = {{ hdps_literal(name) }} and raw_code is not null
        group by raw_code
    {% else %}
        {% set system = 'codes.system_prefix' if (dimension.labels or {}).get('system') else "''" %}
        {% set category = hdps_comparable(dimension, hdps_extract('codes.written', '^([^.]+)[.]')) %}
        with named as (
            select
                codes.system_prefix || codes.written as code,
                codes.code_system,
                codes.raw_code,
                codes.records,
                min(coalesce(own.label, shortened.label, grouped.label, mapped.code_group, category.label)) as label
            from {{ ref('hdps_full_codes') }} as codes
            left join {{ hdps_ref_if_used('hdps_code_labels') }} as own
                on {{ system }} || codes.comparable_code = own.comparable_code
            left join {{ hdps_ref_if_used('hdps_code_labels') }} as shortened
                on {{ system }} || {{ hdps_short_key('codes') }} = shortened.comparable_code
            left join {{ hdps_ref_if_used('hdps_code_groups') }} as mapped
                on codes.system_prefix || codes.comparable_code = mapped.comparable_code
            left join {{ hdps_ref_if_used('hdps_code_labels') }} as grouped
                on {{ hdps_comparable(dimension, 'mapped.code_group') }} = grouped.comparable_code
            left join {{ hdps_ref_if_used('hdps_code_labels') }} as category
                on {{ system }} || {{ category }} = category.comparable_code
            group by codes.system_prefix, codes.written, codes.code_system, codes.raw_code, codes.records
        )

        select
            code,
            min(label) as label,
            {{ hdps_sum('records') }} as records
        from named
        group by code
    {% endif %}
) as found
