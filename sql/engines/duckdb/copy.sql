-- A lent table as one of DuckDB's own, whose statistics allow faster joins. Without `lent`, drop it.
drop table if exists temp.{{ var('name') }};
{% if var('lent', none) %}
    create temporary table {{ var('name') }} as
    select * from {{ var('lent') }};
{% endif %}
