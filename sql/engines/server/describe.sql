select * from (
    {{ var('sql') }}
) as described
limit 0
