(
    select * replace (
{% for name in names %}
        timezone('UTC', {{ name | identifier }}) as {{ name | identifier }}{{ ',' if not loop.last }}
{% endfor %}
    )
    from {{ relation }}
)
