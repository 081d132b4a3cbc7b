-- The session's settings, and a lock that says that this run is alive.
select
    {% for name, value in var('settings').items() %}
        set_config({{ hdps_literal(name) }}, {{ hdps_literal(value) }}, false),
    {% endfor %}
    pg_advisory_lock(hashtextextended({{ hdps_literal(var('prefix')) }}, 0))
