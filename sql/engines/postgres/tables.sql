-- The tables and views of one schema, in any letter case, or else those on the search path.
select
    schemas.nspname,
    tables.relname
from pg_catalog.pg_class as tables
inner join pg_catalog.pg_namespace as schemas on tables.relnamespace = schemas.oid
where
    tables.relkind in ('r', 'p', 'v', 'm', 'f')
    {% if var('schema') %}
        and lower(schemas.nspname) = lower({{ hdps_literal(var('schema')) }})
    {% else %}
        and schemas.nspname != 'pg_catalog' and pg_table_is_visible(tables.oid)
    {% endif %}
