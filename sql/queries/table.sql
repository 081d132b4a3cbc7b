-- A whole model.
select * from {{ ref(var('model')) }}
