{#
    Questions about the distinct values of one column, which find the notation in which it is written.
    The table hdps_values holds each as its `original` text and as a tidied `value`.
#}
{% from 'sources/conversions.sql' import text_of %}
{% from 'sources/notations.sql' import in_notation, literals, parsed, shortcut, tidied %}

{% macro collect(relation, conversion) %}
    create or replace temporary table hdps_values as
    select original, {{ tidied('original') }} as value
    from (
        select distinct {{ text_of('stored', conversion) }} as original
        from (select distinct {{ hdps_quote(conversion.column) }} as stored from {{ relation }})
    )
{% endmacro %}


{% macro discard() %}
    drop table if exists temp.hdps_values
{% endmacro %}


{% macro first_values() %}
    select distinct value from hdps_values where value is not null order by value limit 10000
{% endmacro %}


{% macro values_among(spellings) %}
    select distinct value from hdps_values where value in ({{ literals([''] + spellings) }}) order by value
{% endmacro %}


{# How many values fit a notation, how many do not, one that does not, and one that does. #}
{% macro try_notation(conversion) %}
    select
        count(*) filter (fits),
        count(*) filter (not fits),
        min(value) filter (not fits),
        coalesce(
            min(value) filter (fits and contains(value, ',')),
            min(value) filter (fits and contains(value, '.')),
            min(value) filter (fits),
            ''
        )
    from (
        select value, ({{ in_notation('value', conversion) }}) is not null as fits
        from hdps_values
        where value not in ({{ literals(('',) + conversion.missing) }})
    )
{% endmacro %}


{# For each shortcut, whether it gives what the conversion gives, for every value. #}
{% macro try_shortcuts(conversion, names) %}
    select
        {% for name in names %}
            count(*) filter (({{ shortcut('original', name, conversion) }}) is distinct from expected) = 0,
        {% endfor %}
    from (select original, {{ parsed('value', conversion) }} as expected from hdps_values)
{% endmacro %}


{#
    A number like 2e+07 that has lost digits, if there is any. R writes only round numbers so, and others of their
    size in full. Programs that round do it to every number from a million on, unless they write all its digits.
#}
{% macro shortened_number() %}
    select value
    from (
        select
            value,
            try_cast(value as double) as number,
            length(regexp_replace(value, '[.]|e.*', '', 'g')) as digits,
            max(try_cast(value as double)) filter (not contains(value, 'e')) over () as largest_in_full
        from hdps_values
    )
    where
        contains(value, 'e+') and digits <= log10(number)
        and (digits > 5 or (number >= 1e6 and coalesce(largest_in_full, 0) < 0.99 * 10 ** floor(log10(number))))
    order by value
    limit 1
{% endmacro %}


{# A value that is one of `days`, where no other date of the column is within five years of 2000. #}
{% macro lone_date(conversion, days) %}
    with dates as (
        select value, cast({{ parsed('value', conversion) }} as varchar) as day from hdps_values
    ),

    marked as (
        select *, day in ({{ literals([''] + days) }}) as is_listed from dates
    )

    select value, day
    from marked
    where is_listed and not exists (from marked where not is_listed and day between '1995' and '2005')
    order by value
    limit 1
{% endmacro %}


{# The value in the middle of a column of numbers, and the date that a conversion makes of it. #}
{% macro middle_date(conversion) %}
    select quantile_disc(struct_pack(day, value), 0.5).value, cast(quantile_disc(day, 0.5) as varchar)
    from (select value, {{ parsed('value', conversion) }} as day from hdps_values)
    where day is not null
{% endmacro %}
