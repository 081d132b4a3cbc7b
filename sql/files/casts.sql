{% from 'dates.sql' import without_time %}
{% from 'readings.sql' import read %}
{% from 'text.sql' import as_text, tidy %}

{% macro text_of(stored, cast) %}
    {{ without_time(as_text(stored, cast.found)) if cast.timed else as_text(stored, cast.found) }}
{% endmacro %}

{% macro unless_missing(text, cast, value) %}
    {% if cast.missing %}
    case when not list_contains([{{ cast.missing | map('literal') | join(', ') }}], {{ text }}) then {{ value }} end
    {% else %}
    {{ value }}
    {% endif %}
{% endmacro %}

{% macro full_reading(tidy_text, cast) %}
    cast({{ unless_missing(tidy_text, cast, read(tidy_text, cast)) }} as {{ cast.type }})
{% endmacro %}

{# Cheap conversions that check nothing. One is used only where it agrees with the full reading throughout. #}
{% macro shortcut(text, name, cast) %}
    {% if name == 'cast' %}
    try_cast({{ text }} as {{ cast.type }})
    {% elif name == 'trim' %}
    {{ unless_missing('trim(%s)' % text, cast, "try_cast(nullif(trim(%s), '') as %s)" % (text, cast.type)) }}
    {% elif name == 'comma' %}
    try_cast(replace({{ text }}, ',', '.') as double)
    {% else %}
    cast(try_strptime({{ text }}, {{ name | literal }}) as date)
    {% endif %}
{% endmacro %}

{% macro staged(stored, cast) %}
    {% if cast.reading == 'absent' %}
    cast(null as {{ cast.type }})
    {% elif cast.reading == 'as_text' %}
    nullif(trim({{ as_text(stored, cast.found) }}), '')
    {% elif cast.reading == 'as_is' and cast.found in ['DOUBLE', 'FLOAT'] %}
    nullif(cast({{ stored }} as double), cast('nan' as double))
    {% elif cast.reading == 'as_is' %}
    cast({{ stored }} as {{ cast.type }})
    {% elif cast.reading == 'zoned' and cast.time_zone == 'UTC' %}
    cast(make_timestamp(epoch_us(cast({{ stored }} as timestamptz))) as date)
    {% elif cast.reading == 'zoned' %}
    cast(timezone({{ cast.time_zone | literal }}, cast({{ stored }} as timestamptz)) as date)
    {% elif cast.reading == 'integer' and cast.found == 'DOUBLE' and cast.shortcut == 'cast' %}
    try_cast({{ stored }} as bigint)
    {% elif cast.shortcut %}
    {{ shortcut(text_of(stored, cast), cast.shortcut, cast) }}
    {% else %}
    {{ full_reading(tidy(text_of(stored, cast)), cast) }}
    {% endif %}
{% endmacro %}
