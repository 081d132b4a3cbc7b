-- What each recorded concept rolls up to: its ingredients, its ATC classes of one level, or chosen ancestors.
-- A concept that is such a group itself counts as it, whether or not concept_ancestor says so.
{{ config(enabled=true if var('omop', none) else false) }}
{% set classes = {
    'ingredient': 'Ingredient', 'atc1': 'ATC 1st', 'atc2': 'ATC 2nd', 'atc3': 'ATC 3rd', 'atc4': 'ATC 4th', 'atc5': 'ATC 5th',
} %}
{{ hdps_no_rows(dimension='text', code='text', code_group='text') }}
{% for name, dimension in hdps_dimensions().items() if dimension.get('domain') and dimension.roll_up != 'none' %}
    union all
    select distinct
        codes.dimension,
        {{ hdps_cast('lineage.concept_id', 'text') }} as code,
        {{ hdps_cast('lineage.ancestor_id', 'text') }} as code_group
    from {{ ref('hdps_omop_lineage') }} as lineage
    cross join (select {{ hdps_cast(hdps_literal(name), 'text') }} as dimension) as codes
    {% if dimension.roll_up is string and not dimension.roll_up.isdigit() %}
        inner join {{ hdps_cdm('concept') }} as concept on lineage.ancestor_id = concept.concept_id
        where
            concept.concept_class_id = '{{ hdps_choice('roll_up', dimension.roll_up, classes) }}'
            and concept.vocabulary_id in ('RxNorm', 'RxNorm Extension', 'ATC')
    {% else %}
        where lineage.ancestor_id in ({{ hdps_list(dimension.roll_up) | map('int') | join(', ') }})
    {% endif %}
{% endfor %}
