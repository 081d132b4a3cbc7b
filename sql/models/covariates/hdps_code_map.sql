-- What each written code counts as: it is trimmed, exclusions see the full code, and then it is shortened
-- or mapped. A code without a group stays itself. A blank or excluded code counts as nothing.
{{ hdps_no_rows(
    dimension='text', code_system='text', raw_code='text', full_code='text', short_code='text', code='text',
    label_code='text', is_excluded='boolean', is_unmapped='boolean'
) }}
{% set left_out = hdps_left_out_parts() %}
{% for name, dimension in hdps_dimensions().items() %}
    {% set drops = dimension.map and dimension.map.get('unmapped', 'keep') == 'drop' %}
    {% set short = hdps_shorten(dimension, 'cleaned.full_code', 'cleaned.code_system') %}
    {% set labelled = 'cleaned.prefix || ' ~ short if dimension.labels and dimension.labels.get('system') else short %}
    {% set excluded = hdps_excludes(dimension, 'cleaned.full_code', 'cleaned.code_system') %}
    {% set excluded = excluded ~ ' or left_out.raw_code is not null' if name in left_out else excluded %}
    union all
    select
        cleaned.dimension,
        cleaned.code_system,
        cleaned.raw_code,
        cleaned.prefix || cleaned.full_code as full_code,
        cleaned.prefix || {{ short }} as short_code,
        case
            when {{ excluded }} then null
            else coalesce(mapped.code_group, {{ 'null' if drops else 'cleaned.prefix || ' ~ short }})
        end as code,
        {{ hdps_comparable(dimension, 'coalesce(' ~ hdps_clean_code(dimension, 'mapped.code_group') ~ ', ' ~ labelled ~ ')') }}
            as label_code,
        coalesce({{ excluded }}, false) as is_excluded,
        {{ 'mapped.code_group' if dimension.map else 'cleaned.full_code' }} is null as is_unmapped
    from (
        select distinct
            dimension,
            {{ "''" if dimension.text else 'code_system' }} as code_system,
            raw_code,
            {{ hdps_system_prefix(dimension, 'code_system') }} as prefix,
            {{ hdps_clean_code(dimension, 'raw_code') }} as full_code
        from {{ ref('hdps_note_terms' if dimension.text else 'hdps_raw_codes') }}
        where dimension = {{ hdps_literal(name) }}
    ) as cleaned
    left join {{ ref('hdps_code_groups') }} as mapped
        on
            cleaned.dimension = mapped.dimension
            and {{ hdps_comparable(dimension, 'cleaned.prefix || cleaned.full_code') }} = mapped.comparable_code
    {% if name in left_out %}
        left join {{ ref('hdps_left_out') }} as left_out
            on cleaned.dimension = left_out.dimension and {{ hdps_same_raw_code(dimension, 'cleaned', 'left_out') }}
    {% endif %}
{% endfor %}
