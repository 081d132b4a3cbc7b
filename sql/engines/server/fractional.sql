-- One value of a column of numbers that is not whole, if there is any.
{% set column = 'stored.' ~ hdps_quote(var('column')) %}
select {{ hdps_cast(column, 'text') }} as odd_value from {{ var('relation') }} as stored
where {{ column }} != floor({{ column }})
limit 1
