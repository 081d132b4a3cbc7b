"""Reading the user's files, frames and DuckDB tables into typed DuckDB relations."""
