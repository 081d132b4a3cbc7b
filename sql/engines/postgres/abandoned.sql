-- What this role's runs left in the work schema: it bears the mark, and the run that made it is over.
-- Models that were kept on request go only when their own output folder is used again.
select
    tables.relname,
    tables.relkind = 'v' as is_view
from pg_catalog.pg_class as tables
inner join pg_catalog.pg_namespace as schemas on tables.relnamespace = schemas.oid
where
    case
        when schemas.nspname != {{ hdps_literal(var('schema')) }} or tables.relkind not in ('r', 'v') then false
        when pg_get_userbyid(tables.relowner) != current_user or tables.relname !~ '^hdps_[0-9a-f]{16}_' then false
        when obj_description(tables.oid, 'pg_class') = {{ hdps_literal(var('temporary_mark')) }}
            then pg_try_advisory_xact_lock(hashtextextended(substr(tables.relname, 1, 22), 0))
        when obj_description(tables.oid, 'pg_class') = {{ hdps_literal(var('kept_mark')) }}
            then starts_with(tables.relname, {{ hdps_literal(var('place')) }})
    end
