{# The statements of hdps_duck/warehouse/engines/postgres.py. #}

{% macro start_session(settings, prefix) %}
    {#- The session's settings, and a lock that says that this run is alive. #}
    select
        {% for name, value in settings.items() %}
            set_config({{ hdps_literal(name) }}, {{ hdps_literal(value) }}, false),
        {% endfor %}
        pg_advisory_lock(hashtextextended({{ hdps_literal(prefix) }}, 0))
{% endmacro %}


{% macro snapshot() %}
    {#- Every later statement of this transaction sees the same rows of the sources. #}
    set transaction isolation level repeatable read
{% endmacro %}


{% macro schemas(schema) %}
    {#- The schemas of this name in any letter case, with an exact match first. #}
    select
        nspname,
        has_schema_privilege(oid, 'create') and has_schema_privilege(oid, 'usage') as is_writable
    from pg_catalog.pg_namespace
    where lower(nspname) = lower({{ hdps_literal(schema) }})
    order by nspname = {{ hdps_literal(schema) }} desc
{% endmacro %}


{% macro tables(schema) %}
    {#- The tables and views of one schema, in any letter case, or else those on the search path. #}
    select
        schemas.nspname,
        tables.relname
    from pg_catalog.pg_class as tables
    inner join pg_catalog.pg_namespace as schemas on tables.relnamespace = schemas.oid
    where
        tables.relkind in ('r', 'p', 'v', 'm', 'f')
        {% if schema %}
            and lower(schemas.nspname) = lower({{ hdps_literal(schema) }})
        {% else %}
            and schemas.nspname != 'pg_catalog' and pg_table_is_visible(tables.oid)
        {% endif %}
{% endmacro %}


{% macro columns(relation) %}
    {#- The kind of each column. It comes from the catalogue, since a role may have the right to read only some. #}
    select
        attributes.attname,
        case
            when types.typname in ('int2', 'int4', 'int8') then 'integer'
            when types.typname = 'float4' then 'short_float'
            when types.typname = 'float8' then 'float'
            when types.typname = 'numeric' then 'decimal'
            when types.typname = 'bool' then 'boolean'
            when types.typname in ('date', 'timestamp', 'timestamptz') then 'date'
            when types.typcategory in ('S', 'E') or types.typname = 'uuid' then 'text'
            else 'other'
        end as kind
    from pg_catalog.pg_attribute as attributes
    inner join pg_catalog.pg_type as declared on attributes.atttypid = declared.oid
    inner join pg_catalog.pg_type as types on coalesce(nullif(declared.typbasetype, 0), declared.oid) = types.oid
    where
        attributes.attrelid = cast({{ hdps_literal(relation) }} as regclass)
        and attributes.attnum > 0 and not attributes.attisdropped
    order by attributes.attnum
{% endmacro %}


{% macro create_empty(relation, types) %}
    create unlogged table {{ relation }} (
        {% for name, type_name in types.items() %}
            {{ hdps_quote(name) }} {{ hdps_type(type_name) }}{{ ',' if not loop.last }}
        {% endfor %}
    )
{% endmacro %}


{% macro copy_in(relation) %}
    copy {{ relation }} from stdin (format csv)
{% endmacro %}


{% macro copy_out(sql) %}
    copy (
        {{ sql }}
    ) to stdout (format csv)
{% endmacro %}


{% macro mark_and_analyze(kind, relation, mark) %}
    {#- Mark a new table or view as this tool's, and give the planner its statistics. #}
    comment on {{ kind }} {{ relation }} is {{ hdps_literal(mark) }};
    {% if kind == 'table' %}
        analyze {{ relation }};
    {% endif %}
{% endmacro %}


{% macro abandoned(schema, folder_prefix, temporary_mark, kept_mark) %}
    {#- What this role's runs left in the work schema: it bears the mark, and the run that made it is over.
        Models that were kept on request go only when their own output folder is used again. #}
    select
        tables.relname,
        tables.relkind = 'v' as is_view
    from pg_catalog.pg_class as tables
    inner join pg_catalog.pg_namespace as schemas on tables.relnamespace = schemas.oid
    where
        case
            when schemas.nspname != {{ hdps_literal(schema) }} or tables.relkind not in ('r', 'v') then false
            when pg_get_userbyid(tables.relowner) != current_user or tables.relname !~ '^hdps_[0-9a-f]{16}_' then false
            when obj_description(tables.oid, 'pg_class') = {{ hdps_literal(temporary_mark) }}
                then pg_try_advisory_xact_lock(hashtextextended(substr(tables.relname, 1, 22), 0))
            when obj_description(tables.oid, 'pg_class') = {{ hdps_literal(kept_mark) }}
                then starts_with(tables.relname, {{ hdps_literal(folder_prefix) }})
        end
{% endmacro %}
