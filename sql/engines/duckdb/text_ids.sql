-- One id that is not a whole number, if there is any.
{% set id = hdps_quote(var('column')) %}
select {{ id }} from {{ var('table') }}
where {{ id }} is not null and {{ hdps_whole_number(id) }} is null
limit 1
