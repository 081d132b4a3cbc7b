{#
A text file's columns on their way into the spool. Two things are done now because later they would take
another pass over many distinct values: ids become integers, on pain of an error, and times of day are dropped.
#}
{% from 'readings.sql' import integer %}
{% from 'dates.sql' import without_time %}
select
{% for name in names %}
    {% set value = 'source.' ~ name | identifier %}
    {% if name in integers %}
    coalesce({{ integer(value) }}, case when {{ value }} is not null then error('not an integer') end)
    {% elif name in timed %}
    {{ without_time(value) }}
    {% else %}
    {{ value }}
    {% endif %}
    as {{ name | identifier }},
{% endfor %}
from {{ relation }} as source
