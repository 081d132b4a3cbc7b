{# The notations of dates, for DuckDB. A time of day is dropped, and the day stays as written unless a zone is named. #}

{% set months_in = {'month': 1, 'quarter': 3, 'half_year': 6, 'year': 12} %}

{% macro without_time(text) %}
    regexp_replace(
        {{ text }}, '(?i)([T:_]|,?\s+)[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s*([a-z]{1,4})?\s*([-+][0-9:]{2,5})?$', ''
    )
{% endmacro %}


{# The day alone, with one hyphen between its parts, and without the .0 that pandas adds to 20150131. #}
{% macro day(text) %}
    regexp_replace(regexp_replace({{ without_time(text) }}, '^([0-9]{4,8})[.]0$', '\1'), '[-/.,\pZ]+', '-', 'g')
{% endmacro %}


{# This macro and the next are branches of a `case`, for dates of one shape with years of four digits or of two. #}
{% macro full_year(text, shape, patterns) %}
    when regexp_full_match({{ day(text) }}, '{{ shape }}') then cast(try_strptime({{ day(text) }}, {{ patterns }}) as date)
{% endmacro %}


{% macro short_year(text, shape, pattern, conversion) %}
    when regexp_full_match({{ day(text) }}, '{{ shape }}') then {{ in_its_century(day(text), pattern, conversion) }}
{% endmacro %}


{#
    A year of two digits lies in the hundred years from `first_year`. Without that setting they start in 1969, and a
    date over a year ahead does not fit. A birth is of the 1900s, and does not fit if it could as well be of the 2000s.
#}
{% macro in_its_century(text, pattern, conversion) %}
    {% set parsed = 'cast(try_strptime(%s, %s) as date)' % (text, hdps_literal(pattern)) %}
    {% if conversion.first_year %}
        {% set centuries = 'cast(floor((year(%s) - %d) / 100) as integer)' % (parsed, conversion.first_year) %}
        cast({{ parsed }} - to_years(100 * {{ centuries }}) as date)
    {% elif conversion.date_kind == 'birth' %}
        case
            when year({{ parsed }}) < 2000 then {{ parsed }}
            when {{ parsed }} > current_date then cast({{ parsed }} - to_years(100) as date)
        end
    {% else %}
        case when {{ parsed }} < current_date + 366 then {{ parsed }} end
    {% endif %}
{% endmacro %}


{# The first day of the week, month, quarter, half-year or year that a text names. Weeks are Stata's. #}
{% macro first_day(text, period, conversion) %}
    {% set year = '(1[89][0-9]{2}|2[0-9]{3}|9999)' %}
    {% set words = "upper(%s)" % day(text) %}
    {% set its_year = "try_cast(regexp_extract(%s, '[0-9]{4}') as integer)" % text %}
    {% set its_number = "try_cast(regexp_extract(regexp_replace(%s, '[0-9]{4}', ''), '[0-9]+') as integer)" % text %}
    case
    {% if period == 'month' %}
        when regexp_full_match({{ words }}, '{{ year }}(-?(0[1-9]|1[0-2])|M(0?[1-9]|1[0-2]))|(0?[1-9]|1[0-2])[-M]{{ year }}')
            then make_date({{ its_year }}, {{ its_number }}, 1)
        {{ full_year(text, '[A-Za-z]+-?[0-9]{4}', ['%b%Y', '%b-%Y', '%B-%Y']) }}
        {{ full_year(text, '[0-9]{4}-?[A-Za-z]+', ['%Y%b', '%Y-%b', '%Y-%B']) }}
        {{ short_year(text, '[A-Za-z]{3}-[0-9]{2}', '%b-%y', conversion) }}
        {{ short_year(text, '[A-Za-z]{3}[0-9]{2}', '%b%y', conversion) }}
    {% elif period == 'quarter' %}
        when regexp_full_match({{ words }}, '{{ year }}-?Q[1-4]|(Q[1-4]-|[1-4]-?Q-?){{ year }}')
            then make_date({{ its_year }}, 3 * {{ its_number }} - 2, 1)
    {% elif period == 'half_year' %}
        when regexp_full_match({{ words }}, '{{ year }}-?H[12]') then make_date({{ its_year }}, 6 * {{ its_number }} - 5, 1)
    {% elif period == 'year' %}
        when regexp_full_match({{ words }}, '(YEAR-)?{{ year }}') then make_date({{ its_year }}, 1, 1)
    {% else %}
        when regexp_full_match({{ text }}, '{{ year }}w([1-9]|[1-4][0-9]|5[0-2])')
            then make_date({{ its_year }}, 1, 1) + 7 * ({{ its_number }} - 1)
    {% endif %}
    end
{% endmacro %}


{# One day of the period that begins on `first`. The middle of a year is 1 July, and of most months the 15th. #}
{% macro day_of(first, period, which) %}
    {% set length = 'to_days(7)' if period == 'week' else 'to_months(%d)' % months_in[period] %}
    {% if which == 'last' %}
        cast({{ first }} + {{ length }} as date) - 1
    {% elif which == 'middle' %}
        {{ first }} + cast((cast({{ first }} + {{ length }} as date) - {{ first }} - 2) // 2 as integer)
    {% else %}
        {{ first }}
    {% endif %}
{% endmacro %}


{% macro date_in_notation(text, conversion) %}
    {% if conversion.notation == 'partial_date' %}
        coalesce(
            {{ date_as_written(text, conversion) }},
            {{ day_of(first_day(text, 'month', conversion), 'month', conversion.period_day) }},
            {{ day_of(first_day(text, 'year', conversion), 'year', conversion.period_day) }}
        )
    {% elif conversion.period %}
        {% set is_spelt = conversion.notation == conversion.period %}
        {% set first = first_day(text, conversion.period, conversion) if is_spelt else date_as_written(text, conversion) %}
        {{ day_of(first, conversion.period, conversion.period_day) }}
        {% if conversion.period == 'week' and conversion.period_day == 'last' and conversion.notation != 'pattern' %}
            {# The 52nd week takes the days that are left of its year. #}
            + case when dayofyear({{ first }}) = 358 then 31 - 6 - cast(day({{ first }}) as integer) else 0 end
        {% endif %}
    {% else %}
        {{ date_as_written(text, conversion) }}
    {% endif %}
{% endmacro %}


{# The day that the text names, or the first day of the period that it counts or that a pattern reads. #}
{% macro date_as_written(text, conversion) %}
    {% set number = 'try_cast(%s as double)' % text %}
    {% set zone, pattern = hdps_literal(conversion.time_zone), hdps_literal(conversion.pattern) %}
    {% set zero, per_day = conversion.day_count or (none, none) %}
    case
    {% if conversion.notation in ['plain_date', 'partial_date'] %}
        {% if conversion.moves_offsets %}
            when regexp_full_match({{ text }}, '[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+(Z| UTC|[-+][0-9:]{2,5})')
                then cast(timezone({{ zone }}, try_cast({{ text }} as timestamptz)) as date)
        {% endif %}
        {{ full_year(text, '[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[0-9]{8}', ['%Y-%m-%d', '%Y%m%d']) }}
        {{ full_year(text, '[0-9]{1,2}-?[A-Za-z]+-?[0-9]{4}', ['%d%b%Y', '%d-%b-%Y', '%d-%B-%Y']) }}
        {{ full_year(text, '[A-Za-z]+-[0-9]{1,2}-[0-9]{4}', ['%b-%d-%Y', '%B-%d-%Y']) }}
        {{ full_year(text, '[0-9]{4}-[A-Za-z]+-[0-9]{1,2}', ['%Y-%b-%d', '%Y-%B-%d']) }}
        {{ short_year(text, '[0-9]{1,2}-[A-Za-z]{3}-[0-9]{2}', '%d-%b-%y', conversion) }}
        {{ short_year(text, '[0-9]{1,2}[A-Za-z]{3}[0-9]{2}', '%d%b%y', conversion) }}
    {% elif conversion.notation in ['day_first', 'month_first'] %}
        {% set order = '%d-%m' if conversion.notation == 'day_first' else '%m-%d' %}
        {{ full_year(text, '[0-9]{1,2}-[0-9]{1,2}-[0-9]{4}', [order ~ '-%Y']) }}
        {{ short_year(text, '[0-9]{1,2}-[0-9]{1,2}-[0-9]{2}', order ~ '-%y', conversion) }}
    {% elif conversion.notation == 'year_first' %}
        {{ short_year(text, '[0-9]{2}-[0-9]{1,2}-[0-9]{1,2}', '%y-%m-%d', conversion) }}
    {% elif conversion.notation.startswith('epoch') %}
        when abs({{ number }}) / {{ per_day }} < 4e6 then cast(
            timezone({{ zone }}, to_timestamp({{ number }} / {{ per_day // 86400 }})) as date
        )
    {% elif conversion.day_count %}
        {% if conversion.notation.startswith('sas') %}
            {# SAS has no leap day in the years 4000 and 8000, so this is its last day. #}
            when floor({{ number }} / {{ per_day }}) = 2936547 then date '9999-12-31'
        {% endif %}
        when abs({{ number }}) / {{ per_day }} < 4e6
            then date '{{ zero }}' + cast(floor({{ number }} / {{ per_day }}) as integer)
    {% elif conversion.notation == 'stata_week' %}
        when abs({{ number }}) < 100000 then make_date(1960 + cast(floor({{ number }} / 52) as integer), 1, 1)
            + 7 * cast(floor({{ number }}) - 52 * floor({{ number }} / 52) as integer)
    {% elif conversion.notation != 'pattern' %}
        {# Stata's months, quarters and half-years. #}
        when abs({{ number }}) < 100000 then cast(
            date '1960-01-01' + to_months({{ months_in[conversion.period] }} * cast(floor({{ number }}) as integer)) as date
        )
    {% elif '%z' in conversion.pattern | lower %}
        {# DuckDB would take the day of such an instant in the machine's zone. #}
        when true then cast(timezone({{ zone }}, try_strptime({{ text }}, {{ pattern }})) as date)
    {% elif '%y' in conversion.pattern %}
        when true then {{ in_its_century(text, conversion.pattern, conversion) }}
    {% else %}
        when year(try_strptime({{ text }}, {{ pattern }})) >= 1000 or contains({{ text }}, '0001')
            then cast(try_strptime({{ text }}, {{ pattern }}) as date)
    {% endif %}
    end
{% endmacro %}
