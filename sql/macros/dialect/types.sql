{# Types and casts. Every `default__` macro is DuckDB's spelling. #}

{% macro hdps_type(name) %}
    {#- The engine's name for text, integer, bigint, double, date or boolean. #}
    {{ return(adapter.dispatch('hdps_type', 'hdps_duck')(name)) }}
{% endmacro %}

{% macro default__hdps_type(name) %}
    {{ return({'text': 'varchar'}.get(name, name)) }}
{% endmacro %}


{% macro hdps_cast(expression, type_name) -%}
    cast({{ expression }} as {{ hdps_type(type_name) }})
{%- endmacro %}


{% macro hdps_as_number(column) %}
    {#- A user's column as a double, with true as 1. #}
    {{ return(adapter.dispatch('hdps_as_number', 'hdps_duck')(column)) }}
{% endmacro %}

{% macro default__hdps_as_number(column) %}
    {{ return(hdps_cast(column, 'double')) }}
{% endmacro %}


{% macro hdps_as_date(column) %}
    {#- A user's column as a date. #}
    {{ return(adapter.dispatch('hdps_as_date', 'hdps_duck')(column)) }}
{% endmacro %}

{% macro default__hdps_as_date(column) %}
    {{ return(hdps_cast(column, 'date')) }}
{% endmacro %}


{% macro hdps_whole_number(text) %}
    {#- The text as a bigint if it holds only digits, and otherwise null. #}
    {{ return(adapter.dispatch('hdps_whole_number', 'hdps_duck')(text)) }}
{% endmacro %}

{% macro default__hdps_whole_number(text) -%}
    case when regexp_full_match({{ text }}, '-?[0-9]+([.]0*)?') then try_cast({{ text }} as bigint) end
{%- endmacro %}


{% macro hdps_days_between(earlier, later) %}
    {#- Whole days from one date to another. #}
    {{ return(adapter.dispatch('hdps_days_between', 'hdps_duck')(earlier, later)) }}
{% endmacro %}

{% macro default__hdps_days_between(earlier, later) -%}
    ({{ later }} - {{ earlier }})
{%- endmacro %}


{% macro hdps_date_of(day_number) %}
    {#- The date that has this hdps_day_number. #}
    {{ return(adapter.dispatch('hdps_date_of', 'hdps_duck')(hdps_cast(day_number, 'integer'))) }}
{% endmacro %}

{% macro default__hdps_date_of(day_number) -%}
    ({{ hdps_date('1970-01-01') }} + {{ day_number }})
{%- endmacro %}


{% macro hdps_numbers(numbers, name) %}
    {#- What follows `from`: a table of whole numbers, in one column of that name. #}
    {{ return(adapter.dispatch('hdps_numbers', 'hdps_duck')(numbers, name)) }}
{% endmacro %}

{% macro default__hdps_numbers(numbers, name) -%}
    (values ({{ numbers | join('), (') }})) as items ({{ name }})
{%- endmacro %}
