(
    select
{% for name, own in names.items() %}
        {{ own | identifier }} as {{ name | identifier }},
{% endfor %}
    from {{ relation }}
)
