{# Questions about columns of ids and codes, for any engine. #}

{% macro count_blanks(relation, column) %}
    select count(*) - count({{ hdps_quote(column) }}), count(*) from {{ relation }}
{% endmacro %}


{# One id that is not a whole number, if there is any. #}
{% macro text_id(relation, column) %}
    {% set id = hdps_quote(column) %}
    select {{ id }} from {{ relation }}
    where {{ id }} is not null and {{ hdps_whole_number(id) }} is null
    limit 1
{% endmacro %}


{#
    How a table's first million ids are spelt, where they are whole numbers in text: the length of the shortest,
    that of the longest that begins with a zero, one that begins so, and one that ends in `.0`.
#}
{% macro id_spellings(relation, column) %}
    select
        min(length(id)) as shortest,
        max(case when id like '0_%' then length(id) end) as longest_padded,
        min(case when id like '0_%' then id end) as padded,
        min(case when id like '%.%' then id end) as fractional
    from (
        select distinct id from (select {{ hdps_quote(column) }} as id from {{ relation }} limit 1000000) as first_rows
        {# This spares most hashed ids the slower test, since they are too long for a bigint. #}
        where length(id) <= 20 or id like '0%' or id like '-0%' or id like '%.%'
    ) as ids
    where {{ hdps_whole_number('id') }} is not null
{% endmacro %}


{# The first rows, with null for every value that is too short to have been rounded by a 4-byte float. #}
{% macro first_long_numbers(relation, columns, scientific, rows) %}
    select
        {% for column in columns %}
            {{ long_number(hdps_quote(column), 8, scientific) }} as column_{{ loop.index }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ relation }}
    limit {{ rows }}
{% endmacro %}


{#
    A fair sample of a whole column's distinct numbers that are too long for a spreadsheet, after any that are in
    scientific notation. Other values come last, as nulls: DuckDB would apply a filter to every row, and not just to
    the distinct values. Every engine has md5, but DuckDB's own hash is faster.
#}
{% macro long_numbers(relation, column, scientific, on_server, one_in) %}
    select long_value
    from (
        select {{ long_number('stored_value', 16, scientific) }} as long_value
        from (
            select distinct {{ hdps_quote(column) }} as stored_value from {{ relation }}
            {{ 'where hash(%s) %% %d = 0' % (hdps_quote(column), one_in) if one_in > 1 }}
        ) as stored
    ) as written
    order by lower(long_value) like '%e%' desc nulls last, {{ 'md5' if on_server else 'hash' }}(long_value)
    limit 50000
{% endmacro %}


{# The value as text if it has so many digits or fits the pattern of `scientific` notation, and otherwise null. #}
{% macro long_number(value, digits, scientific) %}
    {{ hdps_extract('trim(' ~ hdps_cast(value, 'text') ~ ')', '^([0-9]{' ~ digits ~ ',}|' ~ scientific ~ ')$') }}
{% endmacro %}
