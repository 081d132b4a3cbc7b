-- The codes that can become covariates, numbered in byte order of dimension and code. A code appears once for each
-- window and kind of result, unless `exclude_groups` names it. Service intensity appears as two codes of its dimension.
{{ hdps_config() }}
with mapped as (
    select
        dimension,
        code,
        min(label_code) as label_code
    from {{ ref('hdps_code_map') }}
    where code is not null
    group by dimension, code
),

codes as (
    select
        variants.source_dimension,
        variants.dimension,
        mapped.code || variants.suffix as code,
        variants.kind,
        min(labels.label || case when variants.suffix = '' then '' else ',' end || variants.suffix) as label,
        min(labels.chapter) as chapter
    from mapped
    inner join {{ ref('hdps_code_variants') }} as variants on mapped.dimension = variants.source_dimension
    left join {{ hdps_ref_if_used('hdps_code_labels') }} as labels
        on mapped.dimension = labels.dimension and mapped.label_code = labels.comparable_code
    group by variants.source_dimension, variants.dimension, mapped.code || variants.suffix, variants.kind
    union all
    select distinct
        source_dimension,
        dimension,
        '(records)' as code,
        'intensity' as kind,
        'Number of records' as label,
        'Service intensity' as chapter
    from {{ ref('hdps_code_variants') }}
    where has_intensity
    union all
    select distinct
        source_dimension,
        dimension,
        '(distinct codes)' as code,
        'intensity' as kind,
        'Number of distinct codes' as label,
        'Service intensity' as chapter
    from {{ ref('hdps_code_variants') }}
    where has_intensity
)

select
    {{ hdps_cast(
        'row_number() over (order by ' ~ hdps_bytewise('dimension') ~ ', ' ~ hdps_bytewise('code') ~ ', kind)', 'integer'
    ) }} as code_key,
    dimension,
    code,
    kind,
    label,
    chapter
from codes
where
    1 = 1
    {% for name, dimension in hdps_dimensions_with('exclude_groups').items() %}
        {% set casing = 'string' if hdps_coding(dimension).case_sensitive else 'upper' %}
        {% set groups = hdps_literals(hdps_list(dimension.exclude_groups) | map(casing)) %}
        and not (source_dimension = {{ hdps_literal(name) }} and {{ hdps_comparable(dimension, 'code') }} in ({{ groups }}))
    {% endfor %}
