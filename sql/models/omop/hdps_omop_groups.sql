-- What each recorded concept counts as. It rolls up to its ingredients, its ATC classes of one level, or chosen
-- ancestors, and a concept that is such a group counts as it, whether or not concept_ancestor says so. A record
-- with a value concept counts as CONCEPT=VALUE, so that histories of two diseases are two codes.
{% set dimensions = hdps_dimensions_with('is_grouped') %}
{{ hdps_config(enabled=dimensions | length > 0) }}

{% for name, dimension in dimensions.items() %}
    {% set has_values = dimension.system == 'value_concept_id' %}
    {% set group_id = 'coalesce(rolled.ancestor_id, ' ~ hdps_whole_number('codes.raw_code') ~ ')' %}
    {% set prefix = "''" if has_values else hdps_system_prefix(dimension, 'codes.code_system') %}
    {% set suffix = "coalesce('=' || nullif(codes.code_system, ''), '')" if has_values else "''" %}
    {% set code_group = prefix ~ ' || ' ~ hdps_cast(group_id, 'text') ~ ' || ' ~ suffix %}
    {{ 'union all' if not loop.first }}
    select distinct
        codes.dimension,
        codes.code_system,
        codes.raw_code as code,
        {{ code_group }} as code_group,
        {{ group_id }} as group_id
    from {{ ref('hdps_raw_codes') }} as codes
    left join (
        select
            lineage.concept_id,
            lineage.ancestor_id
        from {{ ref('hdps_omop_lineage') }} as lineage
        where {{ hdps_omop_is_group(dimension.roll_up) }}
    ) as rolled on {{ hdps_whole_number('codes.raw_code') }} = rolled.concept_id
    where
        codes.dimension = {{ hdps_literal(name) }}
        and codes.raw_code is not null
        and (rolled.ancestor_id is not null {{ "or codes.code_system != ''" if has_values }})
{% endfor %}
