attach {{ path | literal }} as source_db (type duckdb, read_only)
