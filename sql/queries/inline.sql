-- A query after the models that are computed inside it.
with
{% for name, sql in var('models').items() %}
    {{ name }} as (
        {{ sql }}
    ){{ ',' if not loop.last }}
{% endfor %}
{{ var('query') }}
