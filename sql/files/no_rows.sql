select
{% for column, type in types.items() %}
    cast(null as {{ type }}) as {{ column | identifier }},
{% endfor %}
where false
