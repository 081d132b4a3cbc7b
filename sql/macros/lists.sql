{# Lists of values and of rows. #}

{% macro hdps_list(given) %}
    {#- A setting that takes one value or several, as a list. #}
    {% if given is none %}{{ return([]) }}{% endif %}
    {{ return([given] if given is string or given is number else given | list) }}
{% endmacro %}


{% macro hdps_literals(values) -%}
    {%- for value in values %}{{ hdps_literal(value) }}{{ '' if loop.last else ', ' }}{% else %}null{% endfor -%}
{%- endmacro %}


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
    {#- No rows under the given names and types: the head of a union that may have no other part. -#}
    select
    {%- for name, type_name in kwargs.items() %}
        {{ hdps_cast('null', type_name) }} as {{ name }}{{ '' if loop.last else ',' }}
    {%- endfor %}
    from (select 1 as one) as one_row
    where 1 = 0
{%- endmacro %}
