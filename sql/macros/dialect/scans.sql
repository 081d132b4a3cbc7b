{# What an engine needs to scan the events well, to split notes into words, and to make wide tables long. #}

{% macro hdps_join_first() %}
    {#- Ends a subquery whose join is faster without the conditions of the query around it. #}
    {{ return(adapter.dispatch('hdps_join_first', 'hdps_duck')()) }}
{% endmacro %}

{% macro default__hdps_join_first() %}
    {{ return('') }}
{% endmacro %}

{% macro duckdb__hdps_join_first() %}
    {#- DuckDB looks dense ids up in an array, but only where a join has no other condition. #}
    {{ return('offset 0') }}
{% endmacro %}


{% macro hdps_numbered(table, order, key, columns) %}
    {#- Some columns of a table, after a `key` that numbers its rows from 1. `order` leaves no ties. #}
    {{ return(adapter.dispatch('hdps_numbered', 'hdps_duck')(table, order, key, columns | join(', '))) }}
{% endmacro %}

{% macro default__hdps_numbered(table, order, key, columns) -%}
    select {{ hdps_cast('row_number() over (order by ' ~ order ~ ')', 'integer') }} as {{ key }}, {{ columns }}
    from {{ table }}
{%- endmacro %}


{% macro hdps_false_after_join(column) %}
    {#- False, given a column that is never null. A condition that holds it is tested after the join, as with
        hdps_join_first, while a reader's condition on `dimension` still reaches the tables before the join. #}
    {{ return(adapter.dispatch('hdps_false_after_join', 'hdps_duck')(column)) }}
{% endmacro %}

{% macro default__hdps_false_after_join(column) %}
    {{ return('false') }}
{% endmacro %}

{% macro duckdb__hdps_false_after_join(column) -%}
    {#- DuckDB moves no condition that could raise an error into a join. -#}
    case when {{ column }} is null then error('{{ column }} is null') else false end
{%- endmacro %}


{% macro hdps_entry_ranges() %}
    {#- The first and last entry_key of each part in which to join the counts. Zeros mean all at once. #}
    {{ return(adapter.dispatch('hdps_entry_ranges', 'hdps_duck')()) }}
{% endmacro %}

{% macro default__hdps_entry_ranges() %}
    {{ return([(0, 0)]) }}
{% endmacro %}

{% macro duckdb__hdps_entry_ranges() %}
    {#- DuckDB joins up to a million keys through an array, which is twice as fast as a hash table of several million.
        The planner drops the parts that lie past the last entry. #}
    {% set ranges = [] %}
    {% for part in range(6) %}
        {% do ranges.append((part * 1000000, 2147483647 if loop.last else part * 1000000 + 999999)) %}
    {% endfor %}
    {{ return(ranges) }}
{% endmacro %}


{% macro hdps_terms(notes, with_pairs) %}
    {#- A query of entry_key, days_before and raw_code from one of entry_key, days_before and note: each
        distinct word of each note in small letters and, if asked, each pair of adjacent words. A word starts
        with a letter. No pair reaches across a number, a line end or the marks . ! ? ; : #}
    {{ return(adapter.dispatch('hdps_terms', 'hdps_duck')(notes, with_pairs)) }}
{% endmacro %}

{% macro default__hdps_terms(notes, with_pairs) -%}
    select
        entry_key,
        days_before,
        unnest(list_distinct(
            {%- if with_pairs %}
            list_transform(range(1, len(words)), lambda place: words[place] || ' ' || words[place + 1]) ||
            {%- endif %}
            words
        )) as raw_code
    from (
        select
            entry_key,
            days_before,
            list_transform(
                regexp_extract_all(lower(note), '(\pL[\pL\pM\pN]*)|\pN[\pL\pM\pN]*|[.!?;:\n]', 1),
                lambda word: nullif(word, '')
            ) as words
        from ({{ notes }}) as notes
    ) as split_notes
{%- endmacro %}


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
