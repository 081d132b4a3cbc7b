{# A check returns one row for each problem: the `study_key` that it concerns, and a `problem` to show. #}

{% macro hdps_words() -%}
    {#- A message. Its arguments alternate between plain words and SQL expressions. -#}
    {%- for part in varargs -%}
        {{ hdps_literal(part) if loop.index is odd else "coalesce(" ~ hdps_cast(part, 'text') ~ ", 'none')" }}
        {{- '' if loop.last else '\n    || ' }}
    {%- endfor -%}
{%- endmacro %}
