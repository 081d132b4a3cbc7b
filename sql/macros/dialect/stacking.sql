{# From wide tables to long ones. #}

{% macro hdps_stack(relation, pairs, first_name, second_name) %}
    {#- Each row of `relation`, under the alias `given`, once for each pair of expressions. #}
    {{ return(adapter.dispatch('hdps_stack', 'hdps_duck')(relation, pairs, first_name, second_name)) }}
{% endmacro %}

{% macro default__hdps_stack(relation, pairs, first_name, second_name) -%}
    {%- for first, second in pairs %}
        {{ 'union all' if not loop.first }}
        select given.*, {{ first }} as {{ first_name }}, {{ second }} as {{ second_name }}
        from {{ relation }} as given
    {%- endfor %}
{%- endmacro %}

{% macro duckdb__hdps_stack(relation, pairs, first_name, second_name) -%}
    {#- One scan: a union of thousands of columns would take minutes to plan. Lists written inside `unnest`
        would be built again for each batch that it returns. -#}
    select
        given.*,
        unnest(given.hdps_firsts) as {{ first_name }},
        unnest(given.hdps_seconds) as {{ second_name }}
    from (
        select
            given.*,
            [{{ pairs | map('first') | join(', ') }}] as hdps_firsts,
            [{{ pairs | map('last') | join(', ') }}] as hdps_seconds
        from {{ relation }} as given
    ) as given
{%- endmacro %}
