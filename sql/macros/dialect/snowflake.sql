{# Snowflake. #}

{% macro snowflake__hdps_literal(text) %}
    {{ return("'" ~ text.replace('\\', '\\\\').replace("'", "''") ~ "'") }}
{% endmacro %}


{% macro snowflake__hdps_quote(name) %}
    {#- A plain name in small letters means the one that Snowflake stored in capitals. #}
    {% set is_plain = name == name.lower() and name.isascii() and name.isidentifier() %}
    {{ return(default__hdps_quote(name.upper() if is_plain else name)) }}
{% endmacro %}


{% macro snowflake__hdps_as_number(column) %}
    {{ return(postgres__hdps_as_number(column)) }}
{% endmacro %}


{% macro snowflake__hdps_trim(text) %}
    {#- Snowflake needs no cast here. Without one its emulator, fakesnow, trims spaces alone. #}
    {{ return(default__hdps_trim(hdps_cast(text, 'text'))) }}
{% endmacro %}


{% macro snowflake__hdps_extract(text, pattern) -%}
    nullif(regexp_substr({{ text }}, {{ pattern }}, 1, 1, 'e'), '')
{%- endmacro %}


{% macro snowflake__hdps_whole_number(text) -%}
    try_cast({{ hdps_extract(text, '^(-?[0-9]+)([.]0*)?$') }} as bigint)
{%- endmacro %}


{% macro snowflake__hdps_days_between(earlier, later) -%}
    datediff(day, {{ earlier }}, {{ later }})
{%- endmacro %}


{% macro snowflake__hdps_date_of(day_number) %}
    {{ return(sqlserver__hdps_date_of(day_number)) }}
{% endmacro %}


{% macro snowflake__hdps_text_hash(text) -%}
    ({% for place in range(4) -%}
        {{ 16 ** (3 - place) }} * (charindex(substring(sha2({{ text }}, 256), {{ place + 1 }}, 1), '0123456789abcdef') - 1)
        {{- ' + ' if not loop.last }}
    {%- endfor %})
{%- endmacro %}


{% macro snowflake__hdps_terms(notes, with_pairs) %}
    {{ hdps_untranslatable('text', 'Snowflake', 'its regular expressions have no Unicode letters', 'Give the words as codes.') }}
{% endmacro %}
