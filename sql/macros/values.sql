{# Values of the study as SQL: lists, booleans, an empty table, and the message of a check. #}

{% macro hdps_list(given) %}
    {#- A setting that takes one value or several, as a list. #}
    {% if given is none %}{{ return([]) }}{% endif %}
    {{ return([given] if given is string or given is number else given | list) }}
{% endmacro %}


{% macro hdps_literals(values) -%}
    {%- for value in values %}{{ hdps_literal(value) }}{{ '' if loop.last else ', ' }}{% else %}null{% endfor -%}
{%- endmacro %}


{% macro hdps_boolean(value) %}
    {{ return('true' if value else 'false') }}
{% endmacro %}


{% macro hdps_spellings(values) %}
    {#- The values as text, and each as a column of floats or booleans would spell it. #}
    {% set spellings = [] %}
    {% for value in hdps_list(values) | map('string') %}
        {% do spellings.append(value) %}
        {% if value.isdigit() %}{% do spellings.append(value ~ '.0') %}{% endif %}
        {% if value.endswith('.0') and value[:-2].isdigit() %}{% do spellings.append(value[:-2]) %}{% endif %}
        {% if value.lower() in ('true', 'false') %}{% do spellings.append(value.lower()) %}{% endif %}
    {% endfor %}
    {{ return(spellings | unique(true) | list) }}
{% endmacro %}


{% macro hdps_no_rows() -%}
    {#- No rows under the given names and types, for a union that may have no other part. -#}
    select
    {%- for name, type_name in kwargs.items() %}
        {{ hdps_cast('null', type_name) }} as {{ name }}{{ '' if loop.last else ',' }}
    {%- endfor %}
    from (select 1 as one) as one_row
    where 1 = 0
{%- endmacro %}


{% macro hdps_message() -%}
    {#- A check returns one row for each problem, with the `study_key` that it concerns and the `problem` to show.
        This writes the problem. Its arguments alternate between plain words and SQL expressions. -#}
    {%- for part in varargs -%}
        {{ hdps_literal(part) if loop.index is odd else "coalesce(" ~ hdps_cast(part, 'text') ~ ", 'none')" }}
        {{- '' if loop.last else '\n    || ' }}
    {%- endfor -%}
{%- endmacro %}
