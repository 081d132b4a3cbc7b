create unlogged table {{ var('relation') }} (
    {% for name, type_name in var('columns').items() %}
        {{ hdps_quote(name) }} {{ hdps_type(type_name) }}{{ ',' if not loop.last }}
    {% endfor %}
)
