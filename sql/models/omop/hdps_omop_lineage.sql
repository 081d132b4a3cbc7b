-- Each concept that a dimension records, with itself and with each of its ancestors.
{{ config(enabled=true if var('omop', none) else false) }}
{% if var('omop', none) %}
    {% set names = [] %}
    {% for name, dimension in hdps_dimensions().items() if dimension.get('is_concept') %}{% do names.append(name) %}{% endfor %}

    with recorded as (
        select distinct {{ hdps_whole_number(hdps_cast('raw_code', 'text')) }} as concept_id
        from {{ ref('hdps_raw_codes') }}
        where dimension in ({{ hdps_literals(names) }}) and raw_code is not null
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
