create or replace temporary view {{ name | identifier }} as
select
{% for column, found, type in casts %}
    {% if found is none %}cast(null as {{ type }})
    {% elif found == type == 'VARCHAR' %}nullif(trim({{ column | identifier }}), '')
    {% else %}cast({{ column | identifier }} as {{ type }})
    {% endif %} as {{ column | identifier }},
{% endfor %}
from {{ raw }}
