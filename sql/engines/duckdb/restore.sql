-- Read models from a kept file as if they had just been built.
attach {{ hdps_literal(var('path')) }} as hdps_kept (read_only);
{% for model in var('models') %}
    create view {{ hdps_quote(model) }} as
    select * from hdps_kept.{{ hdps_quote(model) }};
{% endfor %}
