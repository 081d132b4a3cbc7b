{# Looking at a column of a server's table before it is converted. Each query gives one such value, if there is any. #}
{% from 'sources/conversions.sql' import exact_below, text_of, trimmed %}
{% from 'sources/notations.sql' import in_notation %}

{% set patterns = {
    'plain_integer': '^(-?[0-9]{1,18})([.]0*)?$',
    'plain_number': '^([-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?)$',
    'iso_date': '^([0-9]{4}-[0-9]{2}-[0-9]{2})([ T].*)?$',
    'year_and_month': '^((19|20|99)[0-9]{2}-?(0[1-9]|1[0-2]))$',
} %}

{# A value that does not fit the conversion's notation or, if `fitting`, one that does. #}
{% macro text_value(relation, conversion, fitting) %}
    {% set text = trimmed(text_of(hdps_quote(conversion.column), conversion)) %}
    {% set pattern = patterns.get(conversion.notation) %}
    select {{ text }} as odd_value from {{ relation }} as given
    where
        {{ text }} is not null
        and {{ hdps_extract(text, pattern) if pattern else in_notation(text, conversion) }} is {{ 'not' if fitting }} null
    limit 1
{% endmacro %}


{# A number that is not whole. #}
{% macro fraction(relation, conversion) %}
    {% set value = hdps_quote(conversion.column) %}
    select {{ hdps_cast(value, 'text') }} as odd_value from {{ relation }} as given
    where {{ value }} != floor({{ value }})
    limit 1
{% endmacro %}


{# A float that is too large for its type to hold every digit. #}
{% macro inexact_float(relation, conversion) %}
    {% set value = hdps_quote(conversion.column) %}
    select {{ hdps_cast(value, 'text') }} as odd_value from {{ relation }} as given
    where abs({{ hdps_without_nan(hdps_cast(value, 'double')) }}) >= {{ exact_below(conversion.stored) }}
    limit 1
{% endmacro %}


{# This gives no row, but fails if the user may not read what the query reads. #}
{% macro try_query(query) %}
    select * from ({{ query }}) as tried limit 0
{% endmacro %}
