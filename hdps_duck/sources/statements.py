"""The DuckDB statements in sql/files."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hdps_duck.study.source import DAY_COUNTS
from hdps_duck.templates import bytecode_cache


def render(template: str, /, **values: Any) -> str:
    """The SQL of sql/files/TEMPLATE.sql. Users' text enters through `identifier` and `literal` only."""
    return _environment().get_template(f"{template}.sql").render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hdps_duck.sql", "files"),
        undefined=StrictUndefined,
        trim_blocks=True,
        bytecode_cache=bytecode_cache(),
    )
    environment.filters["identifier"] = lambda name: '"' + name.replace('"', '""') + '"'
    environment.filters["literal"] = lambda text: "'" + str(text).replace("'", "''") + "'"
    environment.globals["DAY_COUNTS"] = DAY_COUNTS
    return environment
