{# Statements that are the same in every engine. An engine's own file may replace any of them by name. #}

{% macro create(kind, relation, sql) %}
    create {{ kind }} {{ relation }} as
    {{ sql }}
{% endmacro %}


{% macro create_schema(schema) %}
    create schema if not exists {{ hdps_relation(schema) }}
{% endmacro %}


{% macro drop(kind, relations) %}
    {#- Never `cascade`, which could reach what somebody else has built on them. #}
    drop {{ kind }} if exists {{ relations | join(', ') }}
{% endmacro %}


{% macro all_rows(relation) %}
    select * from {{ relation }}
{% endmacro %}


{% macro no_rows(sql) %}
    {#- The columns of a query, without the work of running it. #}
    select * from (
        {{ sql }}
    ) as described
    limit 0
{% endmacro %}


{% macro any_row(relation) %}
    {#- One row if the table has any. #}
    select one_row.one
    from (select 1 as one) as one_row
    where exists (select 1 from {{ relation }})
{% endmacro %}


{% macro broken_keys(relation, columns, limit=none) %}
    {#- The values of a key that are null or in several rows. #}
    select {{ columns | join(', ') }}
    from {{ relation }}
    group by {{ columns | join(', ') }}
    having count(*) > 1{% for column in columns %} or {{ column }} is null{% endfor %}
    {{ 'limit ' ~ limit if limit }}
{% endmacro %}


{% macro with_models(models, query) %}
    {#- A query after the models that are computed inside it. #}
    with
    {% for name, model in models.items() %}
        {{ name }} as (
            {{ model.sql }}
        ){{ ',' if not loop.last }}
    {% endfor %}
    {{ query.sql }}
{% endmacro %}


{% macro other_rows(first, second) %}
    {#- One row if two tables with the same columns, and with no repeated row, differ. #}
    select one_row.one
    from (select 1 as one) as one_row
    where
        (select count(*) from {{ first }}) != (select count(*) from {{ second }})
        or exists (select * from {{ first }} except select * from {{ second }})
{% endmacro %}


{% macro union(relations) -%}
    select * from {{ relations | join('\nunion all\nselect * from ') }}
{%- endmacro %}
