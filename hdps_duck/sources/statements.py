"""The statement that drafting reads."""

from hdps_duck.sources.reader import source_sql


def render(_: str, *, name: str, column: str, rows: int) -> str:
    return source_sql("tables.commonest_values", table=name, column=column, rows=rows)
