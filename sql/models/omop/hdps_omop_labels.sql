-- Concept names for each dimension's codes. A drug's chapter is the first of its ATC main groups.
-- Source codes are named where the dimension's `coding` says which vocabulary they are from.
{% set labelled = {} %}
{% for name, dimension in hdps_dimensions_with('labels').items() if not hdps_is_own_table(dimension.labels) %}
    {% do labelled.update({name: dimension}) %}
{% endfor %}
{{ hdps_config(enabled=labelled | length > 0) }}

{% if labelled.values() | selectattr('is_concept') | list %}
    with named as (
        select
            lineage.ancestor_id as concept_id,
            min({{ hdps_bytewise('concept.concept_name') }}) as label
        from (select distinct ancestor_id from {{ ref('hdps_omop_lineage') }}) as lineage
        inner join {{ hdps_cdm('concept') }} as concept on lineage.ancestor_id = concept.concept_id
        group by lineage.ancestor_id
    ),

    chapters as (
        select
            ancestry.descendant_concept_id as concept_id,
            min({{ hdps_bytewise('concept.concept_name') }}) as chapter
        from {{ hdps_cdm('concept_ancestor') }} as ancestry
        inner join {{ hdps_cdm('concept') }} as concept on ancestry.ancestor_concept_id = concept.concept_id
        inner join named on ancestry.descendant_concept_id = named.concept_id
        where concept.concept_class_id = 'ATC 1st'
        group by ancestry.descendant_concept_id
    )
{% endif %}

{% for name, dimension in labelled.items() %}
    {{ 'union all' if not loop.first }}  -- noqa: LT02
    {% if dimension.is_concept %}
        select
            {{ hdps_literal(name) }} as dimension,
            {{ hdps_cast('named.concept_id', 'text') }} as code,
            named.label,
            chapters.chapter
        from named
        left join chapters on named.concept_id = chapters.concept_id
        {% if dimension.system == 'value_concept_id' %}
            union all
            select
                valued.dimension,
                valued.code_group as code,
                min(named.label || ': ' || coalesce({{ hdps_bytewise('concept.concept_name') }}, valued.code_system)) as label,
                {{ hdps_cast('null', 'text') }} as chapter
            from {{ ref('hdps_omop_groups') }} as valued
            inner join named on valued.group_id = named.concept_id
            left join {{ hdps_cdm('concept') }} as concept on {{ hdps_whole_number('valued.code_system') }} = concept.concept_id
            where valued.dimension = {{ hdps_literal(name) }} and valued.code_system != ''
            group by valued.dimension, valued.code_group
        {% endif %}
    {% else %}
        select
            {{ hdps_literal(name) }} as dimension,
            concept_code as code,
            min({{ hdps_bytewise('concept_name') }}) as label,
            {{ hdps_cast('null', 'text') }} as chapter
        from {{ hdps_cdm('concept') }} as concept
        where vocabulary_id in ({{ hdps_literals(hdps_omop_source_vocabularies(dimension.domain, dimension.coding)) }})
        group by concept_code
    {% endif %}
{% endfor %}
