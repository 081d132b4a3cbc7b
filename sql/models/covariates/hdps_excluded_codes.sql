-- The written codes that never become candidates: those under a dimension's `exclude`, and the study drugs. In a CDM
-- an excluded concept takes its descendants. All go before codes are grouped, so none comes back through a parent.
{{ hdps_config(enabled=hdps_is_used('hdps_excluded_codes'), meta={'is_often_unchanged': true}) }}
{% set dimensions = hdps_dimensions() %}

{{ hdps_no_rows(dimension='text', code_system='text', raw_code='text') }}
{% for name, dimension in hdps_excluding_dimensions().items() %}
    union distinct
    select
        dimension,
        {{ "''" if dimension.text else 'code_system' }} as code_system,
        raw_code
    {% if dimension.has_spellings %}
        from {{ ref('hdps_code_matches') }}
        where dimension = {{ hdps_literal(name) }} and list_role in ('exclude', 'exclude_groups')
    {% else %}
        from {{ ref('hdps_note_terms' if dimension.text else 'hdps_raw_codes') }}
        where dimension = {{ hdps_literal(name) }} and {{ hdps_excludes(dimension, 'raw_code') }}
    {% endif %}
{% endfor %}
{% for name, parts in hdps_left_out_parts().items() %}
    {% set dimension = dimensions[name] %}
    {% if not dimension.domain %}
        union distinct
        select
            codes.dimension,
            codes.code_system,
            codes.raw_code
        from {{ ref('hdps_full_codes') }} as codes
        inner join ({{ hdps_codes_in_lists() }}) as taken on codes.raw_code = taken.raw_code
        where
            codes.dimension = {{ hdps_literal(name) }}
            and taken.list_key in ({{ hdps_list_keys(parts) }})
            and taken.dimension in ({{ hdps_literals(([name] + parts | map(attribute='source') | list) | unique(true)) }})
            and (codes.code_system = taken.code_system or '' in (codes.code_system, taken.code_system))
    {% endif %}
    {% for scan, same in parts | groupby('scan', case_sensitive=true) if dimension.domain %}
        {% set column = hdps_concept_column(same[0].match) %}
        {% set concepts %}
            select members.concept_id
            from {{ ref('hdps_list_members') }} as members
            where members.scan = {{ hdps_literal(scan) }} and members.list_key in ({{ hdps_list_keys(same) }})
        {% endset %}
        union distinct
        {% if dimension.code == column and dimension.system is none %}
            select
                {{ hdps_literal(name) }} as dimension,
                '' as code_system,
                {{ hdps_cast('listed.concept_id', 'text') }} as raw_code
            from ({{ concepts }}) as listed
        {% else %}
            select
                records.dimension,
                records.code_system,
                records.raw_code
            from {{ ref('hdps_stg_records') }} as records
            where records.dimension = {{ hdps_literal(name) }} and records.{{ column }} in ({{ concepts }})
        {% endif %}
    {% endfor %}
{% endfor %}
