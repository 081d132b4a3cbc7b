{% from 'text.sql' import as_text %}
select
{% for name in names %}
    {{ as_text(name | identifier, types[name]) if name in types else 'cast(null as varchar)' }} as {{ name | identifier }},
{% endfor %}
from hdps_batch
