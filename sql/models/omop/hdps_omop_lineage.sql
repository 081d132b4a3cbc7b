-- Each concept that a dimension records, with itself and with each of its ancestors.
{% set dimensions = hdps_dimensions_with('is_concept') %}
{{ hdps_config(enabled=dimensions | length > 0) }}

{% if dimensions %}
    with recorded as (
        select distinct {{ hdps_whole_number(hdps_cast('raw_code', 'text')) }} as concept_id
        from {{ ref('hdps_raw_codes') }}
        where dimension in ({{ hdps_literals(dimensions) }}) and raw_code is not null
    )

    select
        concept_id,
        concept_id as ancestor_id
    from recorded
    union distinct
    select
        recorded.concept_id,
        {{ hdps_cast('ancestry.ancestor_concept_id', 'bigint') }} as ancestor_id
    from recorded
    inner join {{ hdps_cdm('concept_ancestor') }} as ancestry on recorded.concept_id = ancestry.descendant_concept_id
{% endif %}
