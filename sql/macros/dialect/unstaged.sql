{# The built-in runner inspects each of the user's tables and stages it in clean types. dbt and the compiled scripts
   read the tables unstaged, as they are stored, so on those routes these macros do the cleaning. #}

{% macro hdps_is_unstaged() %}
    {{ return(project_name != '' or var('is_compiled', false)) }}
{% endmacro %}


{% macro hdps_read(column, type_name) %}
    {#- A user's column in the asked type. #}
    {% if type_name == 'double' %}
        {{ return(hdps_without_nan(hdps_as_number(column)) if hdps_is_unstaged() else hdps_as_number(column)) }}
    {% elif type_name == 'date' %}
        {{ return(hdps_as_date(column)) }}
    {% endif %}
    {{ return(hdps_as_text(column) if type_name == 'text' and hdps_is_unstaged() else hdps_cast(column, type_name)) }}
{% endmacro %}


{% macro hdps_yes_or_no(name) %}
    {#- A column of `given` as a number, where words such as Y and no stand for 1 and 0. #}
    {% if not hdps_is_unstaged() %}{{ return(hdps_column(name, 'double')) }}{% endif %}
    {{ return(adapter.dispatch('hdps_unstaged_yes_or_no', 'hdps_duck')(name)) }}
{% endmacro %}

{% macro default__hdps_unstaged_yes_or_no(name) -%}
    {%- set word = 'lower(trim(' ~ hdps_column(name, 'text') ~ '))' -%}
    case
        when {{ word }} in ('true', 't', 'yes', 'y') then 1
        when {{ word }} in ('false', 'f', 'no', 'n') then 0
        else {{ hdps_column(name, 'double') }}
    end
{%- endmacro %}


{% macro hdps_without_nan(number) %}
    {#- Null for NaN, which engines otherwise take to be the highest of all numbers. #}
    {{ return(adapter.dispatch('hdps_without_nan', 'hdps_duck')(number)) }}
{% endmacro %}

{% macro default__hdps_without_nan(number) -%}
    nullif({{ number }}, {{ hdps_cast("'NaN'", 'double') }})
{%- endmacro %}


{% macro hdps_as_text(column) %}
    {#- A user's column as text that equals only the same bytes, whatever the column's collation. #}
    {{ return(adapter.dispatch('hdps_as_text', 'hdps_duck')(column)) }}
{% endmacro %}

{% macro default__hdps_as_text(column) %}
    {{ return(hdps_cast(column, 'text')) }}
{% endmacro %}


{% macro duckdb__hdps_as_text(column) -%}
    ({{ hdps_cast(column, 'text') }} collate "C")
{%- endmacro %}


{% macro duckdb__hdps_as_date(column) -%}
    {#- A cast alone would read the text 01/02/15 as a day of the year 1. -#}
    {%- if hdps_is_unstaged() -%}
        {%- set text = hdps_cast(column, 'text') -%}
        case
            when typeof({{ column }}) = 'VARCHAR' and not regexp_matches({{ text }}, '^ *[0-9]{4}')
                then error('A date must be a date, or text such as 2015-02-01, but one is ' || {{ text }})
            else {{ hdps_cast(column, 'date') }}
        end
    {%- else -%}
        {{ hdps_cast(column, 'date') }}
    {%- endif -%}
{%- endmacro %}
