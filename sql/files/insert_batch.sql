{% from 'text.sql' import as_text %}
insert into {{ name | identifier }} by name
select
{% for column, type in types.items() %}
    {{ as_text(column | identifier, type) }} as {{ column | identifier }},
{% endfor %}
from hdps_batch
