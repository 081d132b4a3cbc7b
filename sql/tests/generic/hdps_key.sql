{% test hdps_key(model, columns) %}
    -- The columns are never null, and together they pick out one row.
    select {{ columns | join(', ') }}
    from {{ model }}
    group by {{ columns | join(', ') }}
    having count(*) > 1{% for column in columns %} or {{ column }} is null{% endfor %}
{% endtest %}
