"""The dialects that `compile` writes."""

from dataclasses import dataclass

from hdps_duck.errors import InputError


@dataclass(frozen=True)
class Dialect:
    title: str
    macros: str  # the prefix of its dispatch macros, which is the name of its dbt adapter
    sqlglot: str
    is_executed: bool  # by the engine suite. The others are only parsed


DIALECTS = {
    "duckdb": Dialect("DuckDB", "duckdb", "duckdb", True),
    "postgres": Dialect("PostgreSQL", "postgres", "postgres", True),
    "spark": Dialect("Spark", "spark", "spark", True),
    "databricks": Dialect("Databricks", "databricks", "databricks", False),
    "snowflake": Dialect("Snowflake", "snowflake", "snowflake", False),
    "bigquery": Dialect("BigQuery", "bigquery", "bigquery", False),
    "redshift": Dialect("Redshift", "redshift", "redshift", False),
    "sqlserver": Dialect("SQL Server", "sqlserver", "tsql", False),
}
_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver", "sparksql": "spark"}


def dialect_named(given: str) -> Dialect:
    name = "".join(filter(str.isalnum, given.lower()))
    if dialect := DIALECTS.get(_OTHER_NAMES.get(name, name)):
        return dialect
    raise InputError(f"--dialect: {given!r} is unknown. Choose from {', '.join(DIALECTS)}.")
