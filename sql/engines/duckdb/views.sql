-- The views that a user has made.
select view_name from duckdb_views()
where database_name = 'source_db' and not internal
