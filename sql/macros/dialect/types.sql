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


{% macro hdps_any_number(column) %}
    {#- A column of any type as a double if its text is that of a number, and otherwise null. #}
    {{ return(adapter.dispatch('hdps_any_number', 'hdps_duck')(column)) }}
{% endmacro %}

{% macro default__hdps_any_number(column) %}
    {{ return(hdps_cast(hdps_extract(hdps_as_text(column), hdps_number_pattern()), 'double')) }}
{% endmacro %}

{% macro hdps_number_pattern() %}
    {{ return('^(-?[0-9]*[.]?[0-9]+([eE][-+]?[0-2]?[0-9]?[0-9])?)$') }}
{% endmacro %}


{% macro hdps_prints_any_column() %}
    {#- Whether a column of any type can be cast to text with all its digits, and then given to hdps_text_hash. #}
    {{ return(adapter.dispatch('hdps_prints_any_column', 'hdps_duck')()) }}
{% endmacro %}

{% macro default__hdps_prints_any_column() %}
    {{ return(true) }}
{% endmacro %}


{% macro hdps_partition_key(double) %}
    {#- A double in a form by which a window can be partitioned. #}
    {{ return(adapter.dispatch('hdps_partition_key', 'hdps_duck')(double)) }}
{% endmacro %}

{% macro default__hdps_partition_key(double) %}
    {{ return(double) }}
{% endmacro %}


{% macro hdps_mod(number, divisor) %}
    {#- The remainder of two whole numbers. #}
    {{ return(adapter.dispatch('hdps_mod', 'hdps_duck')(number, divisor)) }}
{% endmacro %}

{% macro default__hdps_mod(number, divisor) -%}
    (({{ number }}) % {{ divisor }})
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
