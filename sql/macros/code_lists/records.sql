{# Reading the records of code lists, and finding the dimensions in which a study looks for its drugs and outcomes. #}

{% macro hdps_concept_column(match) %}
    {{ return('source_concept_id' if match == 'source' else 'concept_id') }}
{% endmacro %}


{% macro hdps_listed_records(lists, columns=[]) -%}
    {#- Each record once for each of these lists that holds its code, with any further `columns` of the record.
        A dimension is scanned once for all the lists. -#}
    {%- for name, scan in hdps_scans(lists).items() %}
        {%- set keys = scan.parts | map(attribute='key') | list %}
        {%- set skipping = lists | selectattr('skips_index_drug') | selectattr('key', 'in', keys) | list %}
        {%- set skips = skipping and scan.dimension.date and hdps_drug_scans(scan.dimension) %}
        {{ 'union all' if not loop.first }}
        select
            members.list_key,
            members.rule_key,
            members.first_day,
            {% if skips -%}
                case when drugs.scan is not null and members.list_key in ({{ hdps_list_keys(skipping) }}) then -1 else members.last_day end
            {%- else -%}
                members.last_day
            {%- endif %} as last_day,
            members.code,
            records.patient_id,
            {{ hdps_boolean(scan.dimension.date) }} as is_dated,
            {%- for column in columns %}
            records.{{ column }},
            {%- endfor %}
            records.event_date
        from {{ ref('hdps_standing_records') }} as records
        inner join {{ ref('hdps_list_members') }} as members on {{ hdps_has_listed_code(scan.dimension, scan.match, 'members') }}
        {{ hdps_join_drug_codes(scan.dimension, scan.match) if skips }}
        where
            records.dimension = {{ hdps_literal(scan.dimension.name) }}
            and members.scan = {{ hdps_literal(name) }} and members.list_key in ({{ hdps_list_keys(scan.parts) }})
    {%- endfor %}
{%- endmacro %}


{% macro hdps_has_listed_code(dimension, match, codes) %}
    {#- Whether a record has the code of a row of the table `codes`: its concept in a CDM, and otherwise as it is written. #}
    {% if dimension.domain %}{{ return('records.' ~ hdps_concept_column(match) ~ ' = ' ~ codes ~ '.concept_id') }}{% endif %}
    {{ return(hdps_same_raw_code(dimension, 'records', codes)) }}
{% endmacro %}


{% macro hdps_codes_in_lists() -%}
    {#- The written codes that each list takes: those that some part has under `codes`, and not under `except`. -#}
    select
        dimension,
        list_key,
        part_number,
        code_system,
        raw_code
    from {{ ref('hdps_code_matches') }}
    where list_role in ('codes', 'except')
    group by dimension, list_key, part_number, code_system, raw_code
    having {{ hdps_count_if("list_role = 'except'") }} = 0
{%- endmacro %}


{% macro hdps_join_flags(lists) -%}
    {#- A join to `facts` that lets hdps_flag say whether each of these histories holds. -#}
    {%- if lists -%}
        left join (
            select
                {%- for list in lists %}
                    max(case when list_key = {{ list.key }} and days_before >= {{ list.min_days }} then 1 end) as has_{{ list.key }},
                {%- endfor %}
                start_key
            from {{ ref('hdps_list_hits') }}
            where list_key in ({{ hdps_list_keys(lists) }})
            group by start_key
        ) as flags on facts.start_key = flags.start_key
    {%- endif -%}
{%- endmacro %}


{% macro hdps_flag(list) %}
    {{ return('coalesce(flags.has_' ~ list.key ~ ', 0)') }}
{% endmacro %}


{% macro hdps_tables_of(lists) %}
    {#- The names of the dimensions that these code lists read. #}
    {% set names = [] %}
    {% for list in lists %}{% do names.extend(list.parts | map(attribute='source')) %}{% endfor %}
    {{ return(names | unique(true) | sort) }}
{% endmacro %}


{% macro hdps_record_dates(names) -%}
    {#- The patient and date of every record of these dimensions, whatever its code, and whether or not it was reversed. -#}
    {%- set dimensions = hdps_dimensions(with_list_sources=true) -%}
    {%- for name in names %}
        {{ 'union all' if not loop.first }}
        select records.patient_id, records.event_date
        from {{ ref('hdps_stg_records') }} as records
        where records.dimension = {{ hdps_literal(name) }} {{ hdps_is_main_code(dimensions[name]) }}
    {%- endfor %}
{%- endmacro %}


{% macro hdps_outcome_sources() %}
    {#- Each set of dimensions that outcomes are read from, with those outcomes. Death alone has no dimension. #}
    {% set lists, sources = hdps_code_lists(['outcomes']), {} %}
    {% for name, outcome in hdps_outcome_settings().items() if outcome['in'] or (outcome.death and not outcome.event_date) %}
        {% set tables = hdps_tables_of(lists | selectattr('name', 'eq', name)) %}
        {% do sources.setdefault(tables | string, {'tables': tables, 'outcomes': []}).outcomes.append(name) %}
    {% endfor %}
    {{ return(sources.values() | list) }}
{% endmacro %}
