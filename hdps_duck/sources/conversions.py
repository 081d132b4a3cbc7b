"""How a column becomes its asked type: by its own type, or else by a reading of its text."""

import re
from dataclasses import dataclass

from hdps_duck.sources.reader import Kind, RawTable, Request

SQL_TYPES: dict[Kind, str] = {
    "id": "BIGINT",
    "integer": "BIGINT",
    "text": "VARCHAR",
    "code": "VARCHAR",
    "arm": "VARCHAR",
    "group": "VARCHAR",
    "label": "VARCHAR",
    "date": "DATE",
    "number": "DOUBLE",
    "auto": "DOUBLE",
    "category": "DOUBLE",
}
_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
_NUMBERS = _INTEGERS | {"UBIGINT", "HUGEINT", "DECIMAL", "FLOAT", "DOUBLE", "BOOLEAN"}


@dataclass(frozen=True)
class Cast:
    """One staged column. `reading` names a branch of sql/files/readings.sql."""

    column: str
    found: str  # the DuckDB type in the source, without its parameters
    type: str
    reading: str
    missing: tuple[str, ...] = ()  # the spellings, besides the empty one, that become NULL
    pattern: str | None = None  # of strptime, for the reading of that name
    timed: bool = False  # the dates come with times of day, which go before anything else
    shortcut: str | None = None  # a cheaper conversion that gives the same for every value
    time_zone: str = "UTC"
    rezoned: bool = False  # the study names a zone, into which text with an offset is moved
    period: str | None = None  # the values are weeks, months or the like, each read as its first day
    period_day: str | None = None  # or else as this day
    first_year: int | None = None  # of the century in which years of two digits lie
    is_birth: bool = False


def start_cast(request: Request, raw: RawTable, column: str) -> Cast:
    """The column's cast, whose reading is `unknown` if it takes a look at the values to tell."""
    kind = request.columns[column]
    if column not in raw.types:
        return Cast(column, "NULL", SQL_TYPES[kind], "absent")
    if raw.types[column].endswith("]") or raw.types[column].startswith(("STRUCT", "MAP", "UNION")):
        raise request.problem(
            raw.origin, f"column {column!r} holds lists or records. Give one value in each row."
        )
    found = raw.types[column].split("(")[0]
    zone = request.source.time_zone or (raw.time_zones or {}).get(column, "UTC")
    reading, sql_type = _by_type(kind, found)
    from_text = found == "VARCHAR" and (raw.printed or (raw.batches and kind == "id")) and kind != "label"
    is_filtered = kind == "text" and found in {"VARCHAR", "ENUM"} and column in request.source.filter
    if from_text or is_filtered or (request.source.missing_spellings and reading != "zoned"):
        reading, sql_type = "unknown", SQL_TYPES[kind]
    return Cast(
        column,
        found,
        sql_type,
        reading,
        time_zone=_zone_name(zone),
        rezoned=bool(request.source.time_zone),
        first_year=request.source.first_year,
        is_birth=request.roles.get(column) == "birth",
    )


def is_zoned(sql_type: str) -> bool:
    """Whether a type is an instant, whose day depends on a time zone."""
    return sql_type.startswith(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"))


def _zone_name(zone: str) -> str:
    """An offset such as +08:00 by a name that DuckDB knows. 1.5 has only Etc zones, of opposite sign."""
    if re.fullmatch(r"[+-][0-9]{2}:00", zone):
        return f"Etc/GMT{-int(zone[:3]):+d}"
    return f"GMT{zone}" if zone[0] in "+-" else zone


def _by_type(kind: Kind, found: str) -> tuple[str, str]:
    if kind == "code" and found == "VARCHAR":
        return "as_is", "VARCHAR"
    if kind in {"text", "code"} and found in {"FLOAT", "DOUBLE"}:
        return "unknown", "VARCHAR"  # its numbers may have been rounded
    if kind in {"text", "code", "label"} or (kind in {"auto", "category"} and found == "ENUM"):
        return "as_text", "VARCHAR"
    if kind in {"arm", "group"}:
        return "unknown" if found in {"VARCHAR", "ENUM", "FLOAT", "DOUBLE"} else "as_text", "VARCHAR"
    if kind == "id" and found not in _NUMBERS:
        return "as_text", "VARCHAR"
    if kind == "date" and is_zoned(found):
        return "zoned", "DATE"
    if kind == "date":
        return "as_is" if found == "DATE" or found.startswith("TIMESTAMP") else "unknown", "DATE"
    if kind in {"id", "integer"}:
        return "as_is" if found in _INTEGERS else "unknown", "BIGINT"
    return "as_is" if found in _NUMBERS else "unknown", "DOUBLE"
