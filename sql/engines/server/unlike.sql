-- One value of a column that does not match a pattern, or with the var `matching` one that does.
{% set text = 'trim(' ~ hdps_as_text('stored.' ~ hdps_quote(var('column'))) ~ ')' %}
select {{ text }} as odd_value from {{ var('relation') }} as stored
where {{ text }} != '' and {{ hdps_extract(text, var('pattern')) }} is {{ 'not' if var('matching') }} null
limit 1
