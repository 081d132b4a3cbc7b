create or replace temporary table {{ name | identifier }} (
{% for column, type in types.items() %}
    {{ column | identifier }} {{ type }},
{% endfor %}
)
