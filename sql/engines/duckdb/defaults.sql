-- What DuckDB would use of this machine or container.
select
    current_setting('threads'),
    current_setting('memory_limit')
