{#
    The `computed` columns of a source, in DuckDB. Each query adds the column `name` to a staged `table`.
    A `rule` is a block of the class Computed in hdps_duck/study/source.py.
#}

{# A difference, or the earliest or latest of some dates. DuckDB's least and greatest pass over nulls. #}
{% macro worked_out(table, name, rule) %}
    {% set columns = [] %}
    {% for column in rule.operands %}{% do columns.append(hdps_quote(column)) %}{% endfor %}
    {% set in_row = ('least' if rule.earliest else 'greatest') ~ '(' ~ columns | join(', ') ~ ')' %}
    select
        *,
        {% if rule.difference %}
            {{ columns | join(' - ') }}
        {% elif rule.by %}
            {{ 'min' if rule.earliest else 'max' }}({{ in_row }}) over (partition by {{ hdps_quote(rule.by) }})
            + {{ rule.plus_days | int }}
        {% else %}
            {{ in_row }} + {{ rule.plus_days | int }}
        {% endif %}
        as {{ hdps_quote(name) }}
    from {{ hdps_quote(table) }}
{% endmacro %}


{% macro looked_up(table, name, rule, other) %}
    select
        own.*,
        pairs.found as {{ hdps_quote(name) }}
    from {{ hdps_quote(table) }} as own
    left join ({{ pairs_of(other, rule) }}) as pairs on {{ key_of('own', rule) }} = pairs.key_text
{% endmacro %}


{% macro only(table, columns) %}
    select {% for column in columns %}{{ hdps_quote(column) }}, {% endfor %} from {{ hdps_quote(table) }}
{% endmacro %}


{% macro key_with_two_values(other, rule) %}
    select key_text
    from ({{ pairs_of(other, rule) }}) as pairs
    where key_text is not null
    group by key_text
    having count(*) > 1
    order by key_text
    limit 1
{% endmacro %}


{% macro keys_not_found(table, other, rule) %}
    select
        min({{ key_of('own', rule) }}),
        count(distinct {{ key_of('own', rule) }}) as keys
    from {{ hdps_quote(table) }} as own
    anti join ({{ pairs_of(other, rule) }}) as pairs on {{ key_of('own', rule) }} = pairs.key_text
    having keys > 0
{% endmacro %}


{% macro pairs_of(other, rule) %}
    select distinct
        {{ key_of('other', rule) }} as key_text,
        other.{{ hdps_quote(rule.look_up) }} as found
    from {{ hdps_quote(other) }} as other
{% endmacro %}


{% macro key_of(alias, rule) %}
    {{ hdps_cast(alias ~ '.' ~ hdps_quote(rule.by), 'text') }}
{% endmacro %}
