{# BigQuery. #}

{% macro bigquery__hdps_type(name) %}
    {{ return({'text': 'string', 'integer': 'int64', 'bigint': 'int64', 'double': 'float64', 'boolean': 'bool'}.get(name, name)) }}
{% endmacro %}


{% macro bigquery__hdps_literal(text) %}
    {{ return("'" ~ text.replace('\\', '\\\\').replace("'", "\\'").replace('\n', '\\n').replace('\r', '\\r') ~ "'") }}
{% endmacro %}


{% macro bigquery__hdps_quote(name) %}
    {% if '`' in name or '\\' in name %}
        {{ hdps_untranslatable(name, 'BigQuery', 'no name there holds a backtick or a backslash', 'Rename it.') }}
    {% endif %}
    {{ return('`' ~ name ~ '`') }}
{% endmacro %}


{% macro bigquery__hdps_as_number(column) -%}
    {%- set text = hdps_cast(column, 'text') -%}
    cast(case {{ text }} when 'true' then '1' when 'false' then '0' else {{ text }} end as float64)
{%- endmacro %}


{% macro bigquery__hdps_extract(text, pattern) -%}
    {#- BigQuery allows only one capturing group, so the later groups are made non-capturing. -#}
    {%- set head, opening, tail = pattern.partition('(') -%}
    nullif(regexp_extract({{ text }}, {{ head ~ opening ~ tail.replace('(', '(?:') }}), '')
{%- endmacro %}


{% macro bigquery__hdps_whole_number(text) -%}
    safe_cast({{ hdps_extract(text, '^(-?[0-9]+)([.]0*)?$') }} as int64)
{%- endmacro %}


{% macro bigquery__hdps_days_between(earlier, later) -%}
    date_diff({{ later }}, {{ earlier }}, day)
{%- endmacro %}


{% macro bigquery__hdps_text_hash(text) -%}
    cast('0x' || substring(to_hex(sha256({{ text }})), 1, 4) as int64)
{%- endmacro %}


{% macro bigquery__hdps_terms(notes, with_pairs) %}
    {{ hdps_untranslatable('text', 'BigQuery', 'splitting notes is not written for it', 'Give the words as codes.') }}
{% endmacro %}


{% macro bigquery__hdps_stop(message) -%}
    error({{ message }})
{%- endmacro %}


{% macro bigquery__hdps_numbers(numbers, name) -%}
    unnest([{{ numbers | join(', ') }}]) as {{ name }}
{%- endmacro %}


{% macro bigquery__hdps_without_nan(number) -%}
    case when {{ number }} = {{ number }} then {{ number }} end
{%- endmacro %}


{% macro bigquery__hdps_mod(number, divisor) -%}
    mod({{ number }}, {{ divisor }})
{%- endmacro %}


{% macro bigquery__hdps_partition_key(double) %}
    {{ return(hdps_cast(double, 'text')) }}
{% endmacro %}
