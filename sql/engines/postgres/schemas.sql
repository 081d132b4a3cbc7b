select
    nspname,
    has_schema_privilege(oid, 'create') and has_schema_privilege(oid, 'usage') as is_writable
from pg_catalog.pg_namespace
where lower(nspname) = lower({{ hdps_literal(var('schema')) }})
order by nspname = {{ hdps_literal(var('schema')) }} desc
