{# The statements with which hdps_duck/warehouse/copies.py takes exported tables into DuckDB. #}

{% macro spelt(column, null_words) -%}
    {#- A column of text, trimmed, and with null where it is empty or holds one of these words. -#}
    {%- set name = hdps_trim(hdps_quote(column)) -%}
    case when {{ name }} not in ({{ hdps_literals([''] + null_words) }}) then {{ name }} end
{%- endmacro %}


{% macro fitting_types(relation, columns, null_words) %}
    {#- For each column of the user's that a file holds as text, the first type that keeps all its values.
        `columns` says which are categories, where 01 and 1 are two levels. #}
    select
    {% for column, is_category in columns.items() %}
        {% set value = spelt(column, null_words[column]) %}
        case
            when bool_and(lower({{ value }}) in ('true', 'false', 't', 'f') and {{ value }} not in ('T', 'F')) then 'boolean'
            when bool_and(regexp_full_match({{ value }}, '(0|-?[1-9][0-9]{0,17})([.]0)?')) then 'bigint'
            {% if not is_category %}
                when count({{ value }}) = count(try_cast({{ value }} as double)) then 'double'
            {% endif %}
            else 'text'
        end,
    {% endfor %}
    from {{ relation }}
{% endmacro %}


{% macro copy(table, relation, columns, types, null_words) %}
    {#- `types` has the type of each column that needs one, and `null_words` those words for each that was printed.
        Without a `relation` the copy is empty. #}
    create or replace table {{ table }} as
    select
    {% for column, kind in columns.items() %}
        {% if not relation %}
            {% set value = 'null' %}
        {% elif kind in ('text', 'id') and column in null_words %}
            {% set value = 'coalesce(' ~ hdps_quote(column) ~ ", '')" %}
        {% else %}
            {% set value = spelt(column, null_words[column]) if column in null_words else hdps_quote(column) %}
        {% endif %}
        {{ hdps_cast(value, types[column]) if column in types else value }} as {{ hdps_quote(column) }},
    {% endfor %}
    {{ 'from ' ~ relation if relation else 'where false' }}
{% endmacro %}
