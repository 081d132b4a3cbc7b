{# Spark SQL, and Databricks, which inherits it. #}

{% macro spark__hdps_type(name) %}
    {{ return({'text': 'string'}.get(name, name)) }}
{% endmacro %}


{% macro spark__hdps_literal(text) %}
    {#- Spark replaces `${name}` even inside quotes, so those two characters are kept apart. #}
    {% set quoted = "'" ~ text.replace('\\', '\\\\').replace("'", "\\'") ~ "'" %}
    {{ return('(' ~ quoted.replace('${', "$' || '{") ~ ')' if '${' in text else quoted) }}
{% endmacro %}


{% macro spark__hdps_quote(name) %}
    {% if '${' in name %}
        {{ exceptions.raise_compiler_error('Spark reads part of the name ' ~ name ~ ' as a variable. Rename it.') }}
    {% endif %}
    {{ return('`' ~ name.replace('`', '``') ~ '`') }}
{% endmacro %}


{% macro spark__hdps_trim(text) -%}
    trim(both ' ' || chr(9) || chr(10) || chr(13) || chr(160) from {{ text }})
{%- endmacro %}


{% macro spark__hdps_whole_number(text) -%}
    try_cast({{ hdps_extract(text, '^(-?[0-9]+)([.]0*)?$') }} as bigint)
{%- endmacro %}


{% macro spark__hdps_days_between(earlier, later) -%}
    datediff({{ later }}, {{ earlier }})
{%- endmacro %}


{% macro spark__hdps_text_hash(text) -%}
    cast(conv(substring(sha2({{ text }}, 256), 1, 4), 16, 10) as integer)
{%- endmacro %}


{% macro spark__hdps_terms(notes, with_pairs) -%}
    {%- set pattern = '(\\p{L}[\\p{L}\\p{M}\\p{N}]*)|\\p{N}[\\p{L}\\p{M}\\p{N}]*|[.!?;:\\n]' -%}
    select
        entry_key,
        days_before,
        explode(array_distinct(filter(
            {%- if with_pairs %}
            zip_with(words, slice(words, 2, size(words)), (word, next_word) -> word || ' ' || next_word) ||
            {%- endif %}
            words,
            term -> term is not null
        ))) as raw_code
    from (
        select
            entry_key,
            days_before,
            transform(regexp_extract_all(lower(note), {{ hdps_literal(pattern) }}, 1), word -> nullif(word, '')) as words
        from ({{ notes }}) as notes
        where note is not null
    ) as split_notes
{%- endmacro %}


{% macro spark__hdps_numbered(table, order, key, columns) -%}
    {#- One task would sort every row of a window that has no partition. So 31 rows that a hash picks cut the order
        into stretches. Each stretch is numbered by itself, and goes on from the rows of those before it. -#}
    {%- set placed -%}
        select {{ columns }}, size(filter(cuts.places, place -> place <= struct({{ order }}))) as stretch
        from {{ table }}
        cross join (
            select collect_list(picked.place) as places
            from (select struct({{ order }}) as place from {{ table }} order by xxhash64(place), place limit 31) as picked
        ) as cuts
    {%- endset -%}
    select
        cast(stretches.rows_before + row_number() over (partition by placed.stretch order by {{ order }}) as integer) as {{ key }},
        {{ columns }}
    from ({{ placed }}) as placed
    inner join (
        select
            stretch,
            sum(count(*)) over (order by stretch rows between unbounded preceding and current row) - count(*) as rows_before
        from ({{ placed }}) as placed
        group by stretch
    ) as stretches on placed.stretch = stretches.stretch
{%- endmacro %}


{% macro spark__hdps_stop(message) -%}
    raise_error({{ message }})
{%- endmacro %}


{% macro spark__hdps_before_model() %}
    {#- Without ANSI mode, which is off by default before Spark 4, a value that does not fit its type would become null. #}
    {{ return('set spark.sql.ansi.enabled = true') }}
{% endmacro %}


{% macro databricks__hdps_before_model() %}
    {#- A SQL warehouse takes few of Spark's settings, so ANSI mode is checked and not set. Only without it is
        text the common type of a number and text. #}
    {{ return("select assert_true(typeof(coalesce(1, '2')) != 'string', 'hdps-duck needs ANSI mode. Turn it on.')") }}
{% endmacro %}
