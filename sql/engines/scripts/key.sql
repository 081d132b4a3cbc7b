-- A model of the user's keeps the key of the one that it replaces.
{% set columns = var('columns') | join(', ') %}
select
    {{ hdps_literal('models.' ~ var('model')) }} as study_key,
    {{ hdps_literal('it must have one row for each ' ~ columns ~ ', none of them null.') }} as problem
from (
    select {{ columns }}
    from {{ ref(var('model')) }}
    group by {{ columns }}
    having count(*) > 1{% for column in var('columns') %} or {{ column }} is null{% endfor %}
) as repeated
having count(*) > 0
