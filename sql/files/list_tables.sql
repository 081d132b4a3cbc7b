select schema_name, table_name from duckdb_tables() where database_name = 'source_db'
union all
select schema_name, view_name from duckdb_views() where database_name = 'source_db' and not internal
order by all
