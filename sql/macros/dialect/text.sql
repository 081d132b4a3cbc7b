{# Quoting and text functions. A user's words reach SQL through hdps_literal and hdps_quote alone. #}

{% macro hdps_literal(value) %}
    {{ return(adapter.dispatch('hdps_literal', 'hdps_duck')(value | string)) }}
{% endmacro %}

{% macro default__hdps_literal(text) %}
    {{ return("'" ~ text.replace("'", "''") ~ "'") }}
{% endmacro %}


{% macro hdps_quote(name) %}
    {{ return(adapter.dispatch('hdps_quote', 'hdps_duck')(name | string)) }}
{% endmacro %}

{% macro default__hdps_quote(name) %}
    {{ return('"' ~ name.replace('"', '""') ~ '"') }}
{% endmacro %}


{% macro hdps_bytewise(text) %}
    {#- The text, for ordering by its bytes whatever the database's collation. #}
    {{ return(adapter.dispatch('hdps_bytewise', 'hdps_duck')(text)) }}
{% endmacro %}

{% macro default__hdps_bytewise(text) %}
    {{ return(text) }}
{% endmacro %}


{% macro hdps_trim(text) %}
    {#- The text without spaces, tabs, line ends or no-break spaces at either end. #}
    {{ return(adapter.dispatch('hdps_trim', 'hdps_duck')(text)) }}
{% endmacro %}

{% macro default__hdps_trim(text) -%}
    trim({{ text }}, ' ' || chr(9) || chr(10) || chr(13) || chr(160))
{%- endmacro %}


{% macro hdps_text_hash(text) %}
    {#- The first two bytes of the SHA-256 of the text in UTF-8, as a number. #}
    {{ return(adapter.dispatch('hdps_text_hash', 'hdps_duck')(text)) }}
{% endmacro %}

{% macro default__hdps_text_hash(text) -%}
    cast('0x' || substring(sha256({{ text }}), 1, 4) as integer)
{%- endmacro %}


{% macro hdps_extract(text, pattern) %}
    {#- What the first group of a regular expression matches, or null if that is nothing. #}
    {{ return(adapter.dispatch('hdps_extract', 'hdps_duck')(text, hdps_literal(pattern))) }}
{% endmacro %}

{% macro default__hdps_extract(text, pattern) -%}
    nullif(regexp_extract({{ text }}, {{ pattern }}, 1), '')
{%- endmacro %}


{% macro hdps_without_zero_fraction(text) %}
    {#- `1` for a text such as `1.0`, and null for any other. #}
    {{ return(adapter.dispatch('hdps_without_zero_fraction', 'hdps_duck')(text)) }}
{% endmacro %}

{% macro default__hdps_without_zero_fraction(text) %}
    {{ return(hdps_extract(text, '^(-?[0-9]+)[.]0+$')) }}
{% endmacro %}
