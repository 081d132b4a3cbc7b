{# Redshift, where it differs from PostgreSQL. #}

{% macro redshift__hdps_type(name) %}
    {#- Its `text` holds 256 bytes, and a cast to it cuts off the rest. #}
    {{ return('varchar(65535)' if name == 'text' else postgres__hdps_type(name)) }}
{% endmacro %}


{% macro redshift__hdps_literal(text) %}
    {{ return(snowflake__hdps_literal(text)) }}
{% endmacro %}


{% macro redshift__hdps_as_number(column) %}
    {{ return(default__hdps_as_number(column)) }}
{% endmacro %}


{% macro redshift__hdps_bytewise(text) %}
    {{ return(text) }}
{% endmacro %}


{% macro redshift__hdps_extract(text, pattern) %}
    {{ return(snowflake__hdps_extract(text, pattern)) }}
{% endmacro %}


{% macro redshift__hdps_whole_number(text) -%}
    cast({{ hdps_extract(text, '^(-?[0-9]{1,18})([.]0*)?$') }} as bigint)
{%- endmacro %}


{% macro redshift__hdps_terms(notes, with_pairs) %}
    {{ hdps_untranslatable('text', 'Redshift', 'it cannot list every match of a pattern', 'Give the words as codes.') }}
{% endmacro %}


{% macro redshift__hdps_before_model() %}
    {{ return('') }}
{% endmacro %}


{% macro redshift__hdps_numbers(numbers, name) -%}
    {#- Redshift takes `values` only in an insert. -#}
    (select {{ numbers | join(' as ' ~ name ~ ' union all select ') }} as {{ name }}) as items
{%- endmacro %}


{% macro redshift__hdps_as_text(column) %}
    {{ return(default__hdps_as_text(column)) }}
{% endmacro %}


{% macro redshift__hdps_quote(name) %}
    {{ return(default__hdps_quote(name)) }}
{% endmacro %}


{% macro redshift__hdps_trim(text) -%}
    {#- Its `chr` gives null past 127, so the no-break space stands in the literal itself. -#}
    btrim({{ text }}, chr(9) || chr(10) || chr(13) || ' {{ '\u00a0' }}')
{%- endmacro %}


{% macro redshift__hdps_prints_any_column() %}
    {#- No cast leads from a boolean to text. #}
    {{ return(false) }}
{% endmacro %}


{% macro redshift__hdps_unstaged_yes_or_no(name) -%}
    {#- A boolean, a number and text can all be compared with these literals. Any other value fails the check of events. -#}
    {%- set column = 'given.' ~ hdps_quote(name) -%}
    {{ hdps_cast('case when ' ~ column ~ " = '1' then 1 when " ~ column ~ " = '0' then 0 when " ~ column ~ ' is not null then -1 end', 'double') }}
{%- endmacro %}
