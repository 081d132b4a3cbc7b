{#
    Converting a source's columns to the types that the models expect, in DuckDB and on a server alike.
    A `conversion` is the record of that name in hdps_duck/sources/conversions.py.
#}
{% from 'sources/dates.sql' import without_time %}
{% from 'sources/notations.sql' import parsed, shortcut, tidied %}

{% macro create_staged(name, form, query) %}
    create or replace temporary {{ form }} {{ hdps_quote(name) }} as {{ query }}
{% endmacro %}


{# Every column converted, and then without the dates that the study lists under `missing`. #}
{% macro staged(relation, conversions, missing_dates) %}
    select
        {% for conversion in conversions %}
            {% set column = hdps_quote(conversion.column) %}
            {{ hdps_without_dates(column, conversion.date_kind, missing_dates) if conversion.date_kind else column }}
            as {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    from (
        select
            {% for conversion in conversions %}
                {% set column = hdps_quote(conversion.column) %}
                {{ converted('given.' ~ column, conversion) }} as {{ column }}{{ ',' if not loop.last }}
            {% endfor %}
        from {{ relation or '(select 1 where false)' }} as given
    ) as converted
{% endmacro %}


{% macro converted(value, conversion) %}
    {% if conversion.notation is none %}
        {{ by_stored_type(value, conversion) }}
    {% elif conversion.notation == 'untrimmed' %}
        {{ value }}
    {% elif conversion.on_server %}
        {{ parsed(trimmed(text_of(value, conversion)), conversion) }}
    {% elif conversion.notation == 'integer' and conversion.stored == 'float' and conversion.shortcut == 'cast' %}
        try_cast({{ value }} as bigint)
    {% elif conversion.shortcut %}
        {{ shortcut(text_of(value, conversion), conversion.shortcut, conversion) }}
    {% else %}
        {{ parsed(tidied(text_of(value, conversion)), conversion) }}
    {% endif %}
{% endmacro %}


{# The conversion of a value whose stored type says all that there is to know about it. #}
{% macro by_stored_type(value, conversion) %}
    {% set stored = conversion.stored %}
    {% if stored == 'absent' %}
        {{ hdps_cast('null', conversion.type) }}
    {% elif conversion.type == 'text' %}
        {% set text = text_of(value, conversion) %}
        {{ trimmed(text) if stored in ['text', 'category', 'other'] else text }}
    {% elif conversion.type == 'double' and stored in ['decimal', 'float', 'short_float'] and conversion.on_server %}
        {# By way of its text, a 4-byte 0.1 becomes the double 0.1. #}
        {{ hdps_without_nan(hdps_cast(hdps_cast(value, 'text'), 'double')) }}
    {% elif conversion.type == 'double' and stored in ['float', 'short_float'] %}
        {{ hdps_without_nan(hdps_cast(value, 'double')) }}
    {% elif stored == 'boolean' %}
        {{ hdps_cast(hdps_cast(value, 'integer'), conversion.type) }}
    {% elif stored == 'zoned' and conversion.time_zone == 'UTC' %}
        cast(make_timestamp(epoch_us(cast({{ value }} as timestamptz))) as date)
    {% elif stored == 'zoned' %}
        cast(timezone({{ hdps_literal(conversion.time_zone) }}, cast({{ value }} as timestamptz)) as date)
    {% else %}
        {{ hdps_cast(value, conversion.type) }}
    {% endif %}
{% endmacro %}


{% macro text_of(value, conversion) %}
    {% set text = as_text(value, conversion.stored, conversion.on_server) %}
    {{ without_time(text) if conversion.has_times else text }}
{% endmacro %}


{#
    A value of any type as text. A whole number has no decimals, so that an arm of 1.0 is the arm 1. In DuckDB,
    a float that is too large to be exact is written in scientific notation, which no id or code may be.
#}
{% macro as_text(value, stored, on_server=false) %}
    {% set text = hdps_cast(value, 'text') %}
    {% if stored == 'text' %}
        {{ value }}
    {% elif stored in ['decimal', 'float', 'short_float'] %}
        {# On a server, ids and codes that are too large for their floats have been refused already. #}
        {% set limit = exact_below('decimal' if on_server else stored) %}
        case
            when abs({{ value }}) < {{ limit }} and {{ value }} = floor({{ value }})
                then {{ hdps_cast(hdps_cast(value, 'bigint'), 'text') }}
            {% if stored != 'decimal' and not on_server %}
                when isnan({{ value }}) then null
                when {{ value }} = floor({{ value }}) then printf('%.16E', {{ value }})
            {% endif %}
            {% if stored == 'decimal' %}
                else coalesce({{ hdps_without_zero_fraction(text) }}, nullif({{ text }}, 'NaN'))
            {% else %}
                else nullif({{ text }}, 'NaN')
            {% endif %}
        end
    {% else %}
        {{ text }}
    {% endif %}
{% endmacro %}


{# Below this size, every whole number of the stored type is exact and fits a bigint. #}
{% macro exact_below(stored) %}
    {{ {'short_float': 2 ** 24, 'float': 2 ** 53, 'decimal': 10 ** 18}[stored] }}
{% endmacro %}


{% macro trimmed(text) %}
    nullif(trim({{ text }}), '')
{% endmacro %}


{# DuckDB refuses this if it does not know the zone. #}
{% macro try_time_zone(zone) %}
    select timezone({{ hdps_literal(zone) }}, timestamptz '2000-01-01 00:00:00+00')
{% endmacro %}
