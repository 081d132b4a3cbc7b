{# PostgreSQL. Under dbt, Redshift inherits whatever redshift.sql does not replace. #}

{% macro postgres__hdps_type(name) %}
    {{ return({'double': 'double precision'}.get(name, name)) }}
{% endmacro %}


{% macro postgres__hdps_as_number(column) -%}
    {#- No cast leads from a boolean to a double. -#}
    {%- set text = hdps_cast(column, 'text') -%}
    cast(case {{ text }} when 'true' then '1' when 'false' then '0' else {{ text }} end as double precision)
{%- endmacro %}


{% macro postgres__hdps_as_text(column) -%}
    {#- A database's own collation is always deterministic, but a column's may ignore case. -#}
    ({{ hdps_cast(column, 'text') }} collate "default")
{%- endmacro %}


{% macro postgres__hdps_quote(name) %}
    {% if name.encode('utf-8') | length > 63 %}
        {{ exceptions.raise_compiler_error('PostgreSQL would cut the name ' ~ name ~ ' to 63 bytes. Shorten it.') }}
    {% endif %}
    {{ return(default__hdps_quote(name)) }}
{% endmacro %}


{% macro postgres__hdps_as_date(column) -%}
    {#- A cast alone would read the text 01/02/15 by the server's habits. With `coalesce`, text is an error. -#}
    cast(coalesce({{ column }}, cast(null as date)) as date)
{%- endmacro %}


{% macro postgres__hdps_bytewise(text) -%}
    ({{ text }}) collate "C"
{%- endmacro %}


{% macro postgres__hdps_trim(text) -%}
    btrim({{ text }}, ' ' || chr(9) || chr(10) || chr(13) || chr(160))
{%- endmacro %}


{% macro postgres__hdps_extract(text, pattern) -%}
    nullif(substring({{ text }} from {{ pattern }}), '')
{%- endmacro %}


{% macro postgres__hdps_whole_number(text) -%}
    case when {{ text }} ~ '^-?[0-9]+([.]0*)?$' then
        case when abs(cast({{ text }} as numeric)) <= 9223372036854775807 then cast(cast({{ text }} as numeric) as bigint) end
    end
{%- endmacro %}


{% macro postgres__hdps_any_number(column) -%}
    {#- Matching a pattern is slow here, so a column whose type settles the matter is spared it. -#}
    case
        when cast(pg_typeof({{ column }}) as text) in ('smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision')
            or {{ hdps_as_text(column) }} ~ {{ hdps_literal(hdps_number_pattern()) }}
            then cast({{ hdps_cast(column, 'text') }} as double precision)
    end
{%- endmacro %}


{% macro postgres__hdps_text_hash(text) -%}
    cast(cast('x' || substring(encode(sha256(convert_to({{ text }}, 'UTF8')), 'hex'), 1, 4) as bit(16)) as integer)
{%- endmacro %}


{% macro postgres__hdps_terms(notes, with_pairs) -%}
    {#- Letters are those of ICU, whatever the database's locale. No class stands for marks or fractions, so
        those of European, Semitic, Indic and Thai writing are listed. -#}
    {%- set rest = '[[:alnum:]²³¹¼-¾\\u0300-\\u036f\\u0483-\\u0489\\u0591-\\u05bd\\u064b-\\u065f\\u0900-\\u0963\\u0971-\\u0df3'
        ~ '\\u0e31-\\u0e3a\\u0e47-\\u0e4e\\u2080-\\u2089]*' -%}
    select
        split_notes.entry_key,
        split_notes.days_before,
        terms.raw_code collate "default" as raw_code
    from (
        select
            notes.entry_key,
            notes.days_before,
            array(
                select found.parts[1]
                from regexp_matches(
                    lower(notes.note collate "und-x-icu"),
                    {{ hdps_literal('([[:alpha:]]' ~ rest ~ ')|[[:digit:]²³¹¼-¾]' ~ rest ~ '|[.!?;:\\n]') }},
                    'g'
                ) with ordinality as found (parts, place)
                order by found.place
            ) as words
        from ({{ notes }}) as notes
    ) as split_notes
    cross join lateral (
        select distinct both_kinds.raw_code
        from generate_subscripts(split_notes.words, 1) as places (place)
        cross join lateral (
            values (split_notes.words[places.place])
            {%- if with_pairs %}, (split_notes.words[places.place] || ' ' || split_notes.words[places.place + 1]){% endif %}
        ) as both_kinds (raw_code)
    ) as terms
    where terms.raw_code is not null
{%- endmacro %}


{% macro hdps_postgres_settings() %}
    {#- The models hash millions of groups, which the default of 4 MB would spill many times over. The planner
        takes a window of days to keep 0.5% of the records, and would then choose loops and a scan by one process. #}
    {{ return({'work_mem': '256MB', 'jit': 'off', 'enable_nestloop': 'off', 'parallel_tuple_cost': '0.001'}) }}
{% endmacro %}


{% macro postgres__hdps_before_model() -%}
    {#- Numbers are read by way of text, so floats must be printed with every digit. A script names its encoding,
        because psql would otherwise read it in that of the database. -#}
    {%- set settings = dict(hdps_postgres_settings(), extra_float_digits='3') -%}
    {%- do settings.update({'client_encoding': 'UTF8'} if var('is_compiled', false) else {}) -%}
    {%- for name, value in settings.items() -%}
        set {{ name }} = '{{ value }}'{{ ';\n' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{% macro postgres__hdps_before_key_test() %}
    {#- Every row is a group of its own, so parallel workers would only hash each one twice. #}
    {% if execute and adapter.type() == 'postgres' %}
        {% do run_query(postgres__hdps_before_model() ~ '; set max_parallel_workers_per_gather = 0') %}
    {% endif %}
{% endmacro %}


{% macro postgres__hdps_after_table(relation) -%}
    {#- No model reads hdps_wide, and its hundreds of columns would take seconds. -#}
    {{- '' if 'hdps_wide' in (relation | string).split('.')[-1] else 'analyze ' ~ relation -}}
{%- endmacro %}
