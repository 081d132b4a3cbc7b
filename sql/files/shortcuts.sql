{# For each shortcut, whether it gives what the full reading gives, for every value of the column. #}
{% from 'casts.sql' import full_reading, shortcut %}
select
{% for name in shortcuts %}
    count(*) filter (({{ shortcut('original', name, cast) }}) is distinct from expected) = 0,
{% endfor %}
from (select original, {{ full_reading('value', cast) }} as expected from {{ table | identifier }})
