{# The readings of dates. A time of day is dropped, and the day stays as written unless a zone is named. #}

{% set day_zero = {'excel': '1899-12-30', 'sas': '1960-01-01', 'stata': '1960-01-01', 'days': '1970-01-01'} %}
{% set per_second = {'epoch_seconds': 1, 'epoch_milliseconds': 1000} %}

{% macro without_time(text) %}
    regexp_replace(
        {{ text }}, '(?i)([T:_]|,?\s+)[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s*([a-z]{1,4})?\s*([-+][0-9:]{2,5})?$', ''
    )
{% endmacro %}

{# The day alone, with one hyphen between its parts. #}
{% macro day(text) %}
    regexp_replace({{ without_time(text) }}, '[-/.,\pZ]+', '-', 'g')
{% endmacro %}

{% macro full_year(text, shape, patterns) %}
    when regexp_full_match({{ day(text) }}, '{{ shape }}') then cast(try_strptime({{ day(text) }}, {{ patterns }}) as date)
{% endmacro %}

{# Two digits are a year from 1969 on. One that lands in the future may be a birth in 1945, and does not fit. #}
{% macro short_year(text, shape, pattern) %}
    when regexp_full_match({{ day(text) }}, '{{ shape }}') then {{ not_in_future(day(text), pattern) }}
{% endmacro %}

{% macro not_in_future(text, pattern) %}
    case
        when try_strptime({{ text }}, {{ pattern | literal }}) < current_date + 366
            then cast(try_strptime({{ text }}, {{ pattern | literal }}) as date)
    end
{% endmacro %}

{% macro read_date(text, cast) %}
    case
{% if cast.reading == 'plain_date' %}
    {% if cast.rezoned %}
    when regexp_full_match({{ text }}, '[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+(Z| UTC|[-+][0-9:]{2,5})')
        then cast(timezone({{ cast.time_zone | literal }}, try_cast({{ text }} as timestamptz)) as date)
    {% endif %}
    {{ full_year(text, '[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[0-9]{8}', ['%Y-%m-%d', '%Y%m%d']) }}
    {{ full_year(text, '[0-9]{1,2}-?[A-Za-z]+-?[0-9]{4}', ['%d%b%Y', '%d-%b-%Y', '%d-%B-%Y']) }}
    {{ full_year(text, '[A-Za-z]+-[0-9]{1,2}-[0-9]{4}', ['%b-%d-%Y', '%B-%d-%Y']) }}
    {{ full_year(text, '[0-9]{4}-[A-Za-z]+-[0-9]{1,2}', ['%Y-%b-%d', '%Y-%B-%d']) }}
    {{ short_year(text, '[0-9]{1,2}-[A-Za-z]{3}-[0-9]{2}', '%d-%b-%y') }}
    {{ short_year(text, '[0-9]{1,2}[A-Za-z]{3}[0-9]{2}', '%d%b%y') }}
{% elif cast.reading in ['day_first', 'month_first'] %}
    {% set order = '%d-%m' if cast.reading == 'day_first' else '%m-%d' %}
    {{ full_year(text, '[0-9]{1,2}-[0-9]{1,2}-[0-9]{4}', [order ~ '-%Y']) }}
    {{ short_year(text, '[0-9]{1,2}-[0-9]{1,2}-[0-9]{2}', order ~ '-%y') }}
{% elif cast.reading == 'year_first' %}
    {{ short_year(text, '[0-9]{2}-[0-9]{1,2}-[0-9]{1,2}', '%y-%m-%d') }}
{% elif cast.reading in day_zero %}
    when abs(try_cast({{ text }} as double)) < 200000
        then date '{{ day_zero[cast.reading] }}' + try_cast(floor(try_cast({{ text }} as double)) as integer)
{% elif cast.reading in per_second %}
    when abs(try_cast({{ text }} as double)) / {{ per_second[cast.reading] }} < 1e10 then cast(
        timezone({{ cast.time_zone | literal }}, to_timestamp(try_cast({{ text }} as double) / {{ per_second[cast.reading] }}))
        as date
    )
{% elif '%z' in cast.pattern | lower %}
    {# DuckDB would take the day of such an instant in the machine's zone. #}
    when true then cast(timezone({{ cast.time_zone | literal }}, try_strptime({{ text }}, {{ cast.pattern | literal }})) as date)
{% elif '%y' in cast.pattern %}
    when true then {{ not_in_future(text, cast.pattern) }}
{% else %}
    when year(try_strptime({{ text }}, {{ cast.pattern | literal }})) >= 1000
        then cast(try_strptime({{ text }}, {{ cast.pattern | literal }}) as date)
{% endif %}
    end
{% endmacro %}
