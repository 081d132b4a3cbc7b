{#
The staged columns. In a "checked table" the readings were chosen from the first rows only, so a value that
does not fit, or a new spelling of missing, fails the statement instead of becoming NULL.
#}
{% from 'readings.sql' import read, shortcut %}
{% from 'text.sql' import as_text, tidy %}

{% macro among(text, spellings) %}
    list_contains([{{ spellings | map('literal') | join(', ') }}], {{ text }})
{% endmacro %}

{% macro from_text(text, cast) %}
    {% set checked = form == 'checked table' %}
    {% set unseen = cast.unseen if checked and cast.type == 'VARCHAR' else () %}
    coalesce(
    {% if cast.missing or unseen %}
        case when not {{ among(text, cast.missing + unseen) }} then {{ shortcut(text, cast) }} end,
    {% else %}
        {{ shortcut(text, cast) }},
    {% endif %}
        case
            when {{ tidy(text) }} is null then null
    {% if cast.missing %}
            when {{ among(tidy(text), cast.missing) }} then null
    {% endif %}
    {% if unseen %}
            when {{ among(tidy(text), unseen) }} then error('a new spelling of missing')
    {% endif %}
            else coalesce({{ read(tidy(text), cast) }}, error('a value that does not fit'))
        end
    )
{% endmacro %}

create or replace temporary {{ 'view' if form == 'view' else 'table' }} {{ name | identifier }} as
select
{% for cast in casts %}
    {% set original = 'source.' ~ cast.column | identifier %}
    {% if cast.reading == 'absent' %}
    cast(null as {{ cast.type }})
    {% elif cast.reading == 'as_text' %}
    nullif(trim({{ as_text(original, cast.found) }}), '')
    {% elif cast.reading == 'as_is' and cast.found in ['DOUBLE', 'FLOAT'] %}
    nullif(cast({{ original }} as double), cast('nan' as double))
    {% elif cast.reading == 'as_is' %}
    cast({{ original }} as {{ cast.type }})
    {% elif cast.reading == 'integer' and cast.found != 'VARCHAR' and not cast.missing %}
    try_cast({{ original }} as bigint)
    {% elif cast.reading == 'zoned' and cast.time_zone == 'UTC' %}
    cast(make_timestamp(epoch_us(cast({{ original }} as timestamptz))) as date)
    {% elif cast.reading == 'zoned' %}
    cast(timezone({{ cast.time_zone | literal }}, cast({{ original }} as timestamptz)) as date)
    {% else %}
    {{ from_text(as_text(original, cast.found), cast) }}
    {% endif %}
    as {{ cast.column | identifier }},
{% endfor %}
from ({{ query }}) as source
