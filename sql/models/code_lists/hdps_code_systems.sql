-- The coding system of each code that lists read: as its `system` column or its source concept's vocabulary names
-- it, or else the ICD revision that its shape suggests.
{% set scans = hdps_system_scans() %}
{{ hdps_config(enabled=scans | length > 0) }}

{{ hdps_no_rows(
    scan='text', code_system='text', raw_code='text', concept_id='bigint', system_name='text', is_named='boolean',
    is_like_icd='boolean'
) }}
{% for name, scan in scans.items() %}
    {% set dimension = scan.dimension %}
    union all
    {% if dimension.domain %}
        select distinct
            {{ hdps_literal(name) }} as scan,
            '' as code_system,
            '' as raw_code,
            recorded.concept_id,
            {{ hdps_system_name('upper(concept.vocabulary_id)') }} as system_name,
            true as is_named,
            false as is_like_icd
        from (
            select distinct source_concept_id as concept_id
            from {{ ref('hdps_standing_records') }}
            where dimension = {{ hdps_literal(dimension.name) }}
        ) as recorded
        inner join {{ hdps_cdm('concept') }} as concept on recorded.concept_id = concept.concept_id
    {% else %}
        select
            {{ hdps_literal(name) }} as scan,
            code_system,
            raw_code,
            0 as concept_id,
            {{ hdps_system_name('system_prefix') if dimension.system else hdps_icd_shape('upper(written)') }} as system_name,
            {{ 'true' if dimension.system else 'false' }} as is_named,
            coding != 'none' or (written like '___._%' and written not like '%..%') as is_like_icd
        from {{ ref('hdps_full_codes') }}
        where
            dimension = {{ hdps_literal(scan.parts[0].source) }}
            and {{ "system_prefix != ''" if dimension.system else 'not is_serial' }}
    {% endif %}
{% endfor %}
