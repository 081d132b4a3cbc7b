"""How a column becomes the type that the models expect, in DuckDB and on a server alike.

Often its stored type settles that. Otherwise its values are looked at, to find the notation in which they are
written: by notations.py in DuckDB, and by server_tables.py on a server. sql/sources/conversions.sql converts.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from hdps_duck.sources.reader import Kind, RawTable, Request
from hdps_duck.study.source import DAY_COUNTS, NAMED_DATE_FORMATS

# The types that a source may have, in the same words for every engine. A `short_float` has four bytes, a
# `date` may have a time of day, and a `zoned` timestamp is an instant, whose day depends on a time zone.
StoredType = Literal[
    "integer",
    "decimal",
    "float",
    "short_float",
    "boolean",
    "date",
    "zoned",
    "text",
    "category",
    "other",
    "absent",
]
FLOATS = {"float", "short_float"}
NUMBERS = {"integer", "decimal", "boolean", *FLOATS}

# The usual type of each kind of column, as the macro hdps_type names it.
TYPES: dict[Kind, str] = {
    "id": "bigint",
    "integer": "bigint",
    "text": "text",
    "code": "text",
    "arm": "text",
    "group": "text",
    "label": "text",
    "date": "date",
    "number": "double",
    "auto": "double",
    "category": "double",
}
PERIODS = ("month", "quarter", "half_year", "year", "week")
UNDECIDED = "undecided"  # the notation of a column whose values have yet to be looked at

_DUCKDB_TYPES: dict[StoredType, str] = {
    "integer": "U?(TINYINT|SMALLINT|INTEGER)|BIGINT",
    "decimal": "DECIMAL.*|UBIGINT|HUGEINT",  # the last two may not fit a bigint
    "float": "DOUBLE",
    "short_float": "FLOAT",
    "boolean": "BOOLEAN",
    "zoned": "TIMESTAMP WITH TIME ZONE.*|TIMESTAMPTZ.*",
    "date": "DATE|TIMESTAMP.*",
    "text": "VARCHAR",
    "category": "(?s)ENUM.*",
}


@dataclass(frozen=True)
class Conversion:
    """How one column is staged. A `notation` is one of those in sql/sources/notations.sql."""

    column: str
    stored: StoredType
    type: str
    notation: str | None = None  # there is none where the stored type settles the conversion
    on_server: bool = False
    missing: tuple[str, ...] = ()  # the spellings, besides the empty one, that become null
    pattern: str | None = None  # of strptime or a regular expression, for the notations that take one
    shortcut: str | None = None  # a cheaper conversion that gives the same for every value
    # The rest is about dates.
    date_kind: str | None = None  # what the macros on placeholders call the column: date, birth or year
    has_times: bool = False  # the dates come with times of day, which are dropped before anything else
    time_zone: str = "UTC"
    moves_offsets: bool = False  # the study names the zone, so text with an offset is moved into it
    period: str | None = None  # the values are weeks, months or the like, each read as its first day
    period_day: str | None = None  # or else as this day
    first_year: int | None = None  # of the hundred years in which years of two digits lie

    @property
    def day_count(self) -> tuple[str, int] | None:
        """The day that is 0 and the number of units in a day, if the notation counts time."""
        return DAY_COUNTS.get(self.notation or "")

    @property
    def staged_as(self) -> str:
        """The staged type or, where each value stands for a whole month or the like, that period's name."""
        return self.period if self.period and not self.period_day else self.type


def conversion_by_type(request: Request, column: str, stored: StoredType) -> Conversion:
    """The conversion that a stored type calls for. Its notation is UNDECIDED if the values must tell."""
    kind = request.columns[column]
    conversion = Conversion(column, stored, TYPES[kind], date_kind=_date_kind(request, column))
    if stored == "absent":
        return conversion
    if kind == "code" and stored == "text":
        # The models trim each distinct code, which is cheaper than trimming each record.
        return replace(conversion, notation="untrimmed")
    if (kind == "id" and stored not in NUMBERS) or (kind in {"auto", "category"} and stored == "category"):
        return replace(conversion, type="text")
    return replace(conversion, notation=UNDECIDED) if _needs_a_look(kind, stored) else conversion


def _needs_a_look(kind: Kind, stored: StoredType) -> bool:
    match kind:
        case "label":
            return False
        case "text" | "code":
            return stored in FLOATS  # its numbers may have been rounded
        case "arm" | "group":
            return stored in {"text", "category", *FLOATS}  # or one group may be spelt in two ways
        case "date":
            return stored not in {"date", "zoned"}
        case "id" | "integer":
            return stored != "integer"
        case _:
            return stored not in NUMBERS


def _date_kind(request: Request, column: str) -> str | None:
    is_date = request.columns[column] == "date"
    if request.roles.get(column) == "birth":
        return "birth" if is_date else "year"
    return "date" if is_date else None


def stored_type(duckdb_type: str) -> StoredType:
    return next((name for name, types in _DUCKDB_TYPES.items() if re.fullmatch(types, duckdb_type)), "other")


def conversions_in_duckdb(request: Request, raw: RawTable) -> list[Conversion]:
    """The conversion of each asked column, as far as its type and the study's file settings decide it."""
    with_times = dates_with_times(request, first_values(request, raw, {"date"}))
    return [
        replace(_conversion_in_duckdb(request, raw, column), has_times=column in with_times)
        for column in request.columns
    ]


def _conversion_in_duckdb(request: Request, raw: RawTable, column: str) -> Conversion:
    if column not in raw.types:
        return conversion_by_type(request, column, "absent")
    if raw.types[column].endswith("]") or raw.types[column].startswith(("STRUCT", "MAP", "UNION")):
        text = f"column {column!r} holds lists or records. Give one value in each row."
        raise request.problem(raw.origin, text)
    source, stored = request.source, stored_type(raw.types[column])
    conversion = replace(
        conversion_by_type(request, column, stored),
        time_zone=_zone_name(source.time_zone or raw.time_zones.get(column, "UTC")),
        moves_offsets=bool(source.time_zone),
        first_year=source.first_year,
    )
    if _source_needs_a_look(request, raw, column, stored):
        return replace(conversion, notation=UNDECIDED, type=TYPES[request.columns[column]])
    return conversion


def _source_needs_a_look(request: Request, raw: RawTable, column: str, stored: StoredType) -> bool:
    """Whether the values must be looked at whatever their type, because of where they come from."""
    kind = request.columns[column]
    is_typed_in = stored == "text" and raw.is_printed and kind != "label"
    is_copied_id = stored == "text" and raw.remove_copy is not None and kind == "id"  # a copy holds only text
    is_filtered = kind == "text" and stored in {"text", "category"} and column in request.source.filter
    may_be_missing = bool(request.source.missing_spellings) and (kind, stored) != ("date", "zoned")
    return is_typed_in or is_copied_id or is_filtered or may_be_missing


def _zone_name(zone: str) -> str:
    """DuckDB's name for an offset such as +08:00. Version 1.5 has only Etc zones, of opposite sign."""
    if re.fullmatch(r"[+-][0-9]{2}:00", zone):
        return f"Etc/GMT{-int(zone[:3]):+d}"
    return f"GMT{zone}" if zone[0] in "+-" else zone


def first_values(request: Request, raw: RawTable, kinds: Collection[Kind]) -> dict[str, set[str]]:
    """What the first rows hold in each column of text that is asked for as one of these kinds."""
    columns = [
        name for name, found in raw.types.items() if found == "VARCHAR" and request.columns[name] in kinds
    ]
    rows = request.run("tables.first_rows", relation=raw.relation, columns=columns) if columns else []
    return {column: {row[at] for row in rows} - {None} for at, column in enumerate(columns)}


def dates_with_times(request: Request, first: Mapping[str, set[str]]) -> list[str]:
    """The columns of dates whose first values have a time of day that neither a zone nor a pattern needs."""
    if request.source.time_zone or request.source.date_format not in {None, *NAMED_DATE_FORMATS}:
        return []
    return [
        name for name, values in first.items() if request.columns[name] == "date" and ":" in "".join(values)
    ]
