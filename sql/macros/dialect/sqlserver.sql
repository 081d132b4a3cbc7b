{# SQL Server 2022, through `hdps-duck compile` alone, which also rewrites booleans and operators for it. #}

{% macro sqlserver__hdps_type(name) %}
    {{ return({'text': 'nvarchar(4000)', 'double': 'float', 'boolean': 'integer'}.get(name, name)) }}
{% endmacro %}


{% macro sqlserver__hdps_literal(text) %}
    {#- sqlcmd replaces `$(name)` even inside quotes, so those two characters are kept apart. #}
    {% set quoted = 'N' ~ default__hdps_literal(text) %}
    {{ return('(' ~ quoted.replace('$(', "$' + N'(") ~ ')' if '$(' in text else quoted) }}
{% endmacro %}


{% macro sqlserver__hdps_quote(name) %}
    {{ return('[' ~ name.replace(']', ']]') ~ ']') }}
{% endmacro %}


{% macro sqlserver__hdps_trim(text) -%}
    trim(' ' + nchar(9) + nchar(10) + nchar(13) + nchar(160) from {{ text }})
{%- endmacro %}


{% macro sqlserver__hdps_extract(text, pattern) %}
    {{ hdps_untranslatable('segments', 'SQL Server', 'it has no regular expressions', 'Use `truncate` or a `map`.') }}
{% endmacro %}


{% macro sqlserver__hdps_without_zero_fraction(text) -%}
    {%- set whole = 'left(' ~ text ~ ", nullif(charindex('.', " ~ text ~ '), 0) - 1)' -%}
    case
        when {{ whole }} like '[-0-9]%' and {{ whole }} like '%[0-9]' and {{ whole }} not like '_%[^0-9]%'
            and {{ text }} like '%.0%' and {{ text }} not like '%.%[^0]%'
            then {{ whole }}
    end
{%- endmacro %}


{% macro sqlserver__hdps_whole_number(text) -%}
    {%- set digits = 'coalesce(' ~ sqlserver__hdps_without_zero_fraction(text) ~ ', ' ~ text ~ ')' -%}
    case when {{ digits }} like '[-0-9]%' and {{ digits }} like '%[0-9]' then try_cast({{ digits }} as bigint) end
{%- endmacro %}


{% macro sqlserver__hdps_days_between(earlier, later) -%}
    datediff(day, {{ earlier }}, {{ later }})
{%- endmacro %}


{% macro sqlserver__hdps_date_of(day_number) -%}
    dateadd(day, {{ day_number }}, {{ hdps_date('1970-01-01') }})
{%- endmacro %}


{% macro sqlserver__hdps_terms(notes, with_pairs) %}
    {{ hdps_untranslatable('text', 'SQL Server', 'it has no regular expressions', 'Give the words as codes.') }}
{% endmacro %}


{% macro sqlserver__hdps_without_nan(number) %}
    {#- Its floats hold no NaN. #}
    {{ return(number) }}
{% endmacro %}


{% macro sqlserver__hdps_prints_any_column() %}
    {#- A float that is cast to text keeps six digits. #}
    {{ return(false) }}
{% endmacro %}
