select * from {{ var('relation') }}
{% if var('none', false) %}
    where 1 = 0
{% endif %}
