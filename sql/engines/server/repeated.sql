-- One value of a model's key that is null or in several rows, if there is any.
{% set columns = var('columns') %}
select {{ columns | join(', ') }}
from {{ var('relation') }}
group by {{ columns | join(', ') }}
having count(*) > 1{% for column in columns %} or {{ column }} is null{% endfor %}
limit 1
