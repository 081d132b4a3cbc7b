{# Each value is hashed with its column's name, so that swapping two cells of a row shows. #}
select
    count(*),
    sum(hash(
{% for name in names %}
        hash(xor(hash({{ name | identifier }}), hash({{ name | literal }}))){{ ',' if not loop.last }}
{% endfor %}
    ))
from frame
