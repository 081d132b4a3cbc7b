{# Inside these models a date is a number of days after the index date, so no engine need add to a date. #}

{% macro hdps_no_limit() %}
    {#- A number of days that is larger than any real one. Null cannot stand for no limit, because engines disagree
        on what `least` makes of it. #}
    {{ return(10000000) }}
{% endmacro %}


{% macro hdps_date(value) %}
    {{ return(hdps_cast(hdps_literal(value), 'date')) }}
{% endmacro %}


{% macro hdps_last_real_date() %}
    {#- Later dates, such as 2079-06-06, 2099-12-31 and 9999-12-31, stand for a period that has not ended. #}
    {{ return(hdps_date('2049-12-30')) }}
{% endmacro %}


{% macro hdps_day(event_date, index_date='entries.index_date') %}
    {{ return(hdps_days_between(index_date, event_date)) }}
{% endmacro %}


{% macro hdps_day_number(date) %}
    {#- A number for each day of the calendar. #}
    {{ return(hdps_day(date, hdps_date('1970-01-01'))) }}
{% endmacro %}


{% macro hdps_earliest(days) %}
    {#- The least of the days that are given and not null. #}
    {% set limits = [hdps_no_limit()] %}
    {% for day in days if day not in (none, '') %}
        {% do limits.append('coalesce(' ~ day ~ ', ' ~ hdps_no_limit() ~ ')') %}
    {% endfor %}
    {{ return('least(' ~ limits | join(', ') ~ ')' if limits | length > 1 else limits[0]) }}
{% endmacro %}


{% macro hdps_date_part(part, date) %}
    {{ return(hdps_cast('extract(' ~ part ~ ' from ' ~ date ~ ')', 'integer')) }}
{% endmacro %}


{% macro hdps_month(date) -%}
    {#- A date's month as text, such as 2014-03. -#}
    {{ hdps_cast(hdps_date_part('year', date), 'text') }} || case when {{ hdps_date_part('month', date) }} < 10 then '-0' else '-' end
    || {{ hdps_cast(hdps_date_part('month', date), 'text') }}
{%- endmacro %}


{% macro hdps_month_and_day(date) %}
    {#- A number that orders the days of a year, such as 1231. #}
    {{ return('100 * ' ~ hdps_date_part('month', date) ~ ' + ' ~ hdps_date_part('day', date)) }}
{% endmacro %}
