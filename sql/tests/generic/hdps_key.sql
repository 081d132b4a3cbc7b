{% test hdps_key(model, columns) %}
    -- These columns or expressions are never null, and together they pick out one row.
    {% do hdps_duck.hdps_before_key_test() %}
    {% set parts = [] %}
    {% for _ in columns %}{% do parts.append('part_' ~ loop.index) %}{% endfor %}
    select {{ parts | join(', ') }}
    from (
        select {% for column in columns %}{{ column }} as part_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %}
        from {{ model }}
    ) as keyed
    group by {{ parts | join(', ') }}
    having count(*) > 1{% for part in parts %} or {{ part }} is null{% endfor %}
{% endtest %}
