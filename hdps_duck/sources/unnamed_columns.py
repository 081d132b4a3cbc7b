"""The columns that a study does not name, and that are found in a table's header.

They are those that a pattern such as `dx*` matches, the days of supply, the units of laboratory results, and
a date that the study has forgotten, which would let records from after the index date into the covariates.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.study import design
from hdps_duck.study.dimension import MAX_OTHER_CODES, MAX_WIDE_COLUMNS, Dimension
from hdps_duck.study.source import VALUED_DOMAINS, Source
from hdps_duck.study.study import Study

ColumnNames = Callable[[Source, str], list[str]]  # gives the header of a source, whose key an error names

_LIMITS = {"wide": MAX_WIDE_COLUMNS, "other_codes": MAX_OTHER_CODES}
# These patterns are of normalised names. Those of a record's date have the likeliest first.
_SUPPLY = r"(rx)?(days?(of)?sup(p?ly|plied|p)?(num|cnt)?|supplydays|rxsup)"
_UNIT = r"(result|rslt|value|lab|test|num|measurement)?(units?(ofmeasure(ment)?)?|uom)(id|name|nm|code|cd)?"
RECORD_DATE = (
    "(event|service|svc|claim|fill|dispens.*|issue|start)?(date|dt)|day",
    "(?!.*(index|birth|death|outcome|update|candidate)).*(date|dt)",
    "dateof(?!birth|death).*",
)


def with_wide_columns(study: Study, column_names: ColumnNames) -> Study:
    """The study with each pattern replaced by the columns that it matches and that have no other role.

    A table's days of supply show its reversed claims, so they are read even where the study names none.
    """
    dimensions = {}
    for name, dimension in study.dimensions.items():
        key, changes = f"dimensions.{name}", dict[str, Any]()
        for setting in _LIMITS:
            if any(column.endswith("*") for column in getattr(dimension, setting)):
                changes |= _spelt_out(study, dimension, setting, column_names(dimension, key), key)
        if dimension.date and not (dimension.domain or dimension.days_supply or dimension.quantity):
            found = _named_like(_header_if_readable(column_names, dimension, key), _SUPPLY)
            changes |= {"quantity": found[0]} if found and dimension.reversals != "keep" else {}
        dimensions[name] = dimension.model_copy(update=changes)
    return study.model_copy(update={"dimensions": dimensions})


def _spelt_out(
    study: Study, dimension: Dimension, setting: str, found: list[str], key: str
) -> dict[str, Any]:
    """The setting's columns. In a table without a column `code`, the first of `other_codes` stands in."""
    taken = {normalised_name(column) for column in _other_roles(study, dimension) if column}
    free = [column for column in found if normalised_name(column) not in taken]
    columns: list[str] = []
    for pattern in getattr(dimension, setting):
        matched = [column for column in free if column.lower().startswith(pattern[:-1].lower())]
        if pattern.endswith("*") and not matched:
            raise InputError(
                f"{key}.{setting}: no column matches {pattern!r}. There are {', '.join(found[:20])}."
            )
        columns += matched if pattern.endswith("*") else [pattern]
    if len(columns) > _LIMITS[setting]:
        raise InputError(f"{key}.{setting}: the limit is {_LIMITS[setting]:,} columns. Give a long table.")
    columns = list({normalised_name(column): column for column in columns}.values())
    has_code = dimension.is_changed("code") or _named_like(found, "code")
    if setting == "other_codes" and not has_code:
        return {"code": columns[0], setting: columns[1:]}
    return {setting: columns}


def _other_roles(study: Study, dimension: Dimension) -> list[str | None]:
    """The columns of the dimension's table that the study uses otherwise, and that no pattern takes."""
    roles = [dimension.id or study.cohort.id, dimension.date, dimension.system, *dimension.filter]
    roles += [
        dimension.count,
        dimension.quantity,
        dimension.value,
        dimension.unit,
        *dimension.supply_columns(),
    ]
    roles += [dimension.code] if dimension.other_codes else []
    if dimension.from_ is study.cohort.from_ or str(dimension.from_) == str(study.cohort.from_):
        cohort = study.cohort
        outcomes = (column for outcome in study.outcomes.values() for column in outcome.columns())
        roles += [cohort.treatment, cohort.index_date, *cohort.named, *outcomes]
    return roles


def with_units(study: Study, column_names: ColumnNames) -> Study:
    """The study with the column of units filled in, wherever values are compared and it was not given.

    Quantiles, thresholds and means must never pool mg/dL with mmol/L.
    """
    dimensions, measured = dict(study.dimensions), design.measured_sources(study)
    for name, dimension in study.dimensions.items():
        result, key = dimension.result, f"dimensions.{name}"
        if result and result.quantiles and "unit" not in result.model_fields_set:
            if dimension.domain:
                unit = "unit" if dimension.domain in VALUED_DOMAINS else None
            else:
                unit = _unit_among(column_names(dimension, key), dimension.system, f"{key}.result")
            result = result.model_copy(update={"unit": unit})
            dimensions[name] = dimension.model_copy(update={"result": result})
        is_named = any(block and "unit" in block.model_fields_set for block in (dimension, result))
        if name in measured and not (dimension.domain or is_named):
            unit = _unit_among(column_names(dimension, key), None, key)
            dimensions[name] = dimensions[name].model_copy(update={"unit": unit})
    return study.model_copy(update={"dimensions": dimensions})


def _unit_among(columns: list[str], system: str | None, key: str) -> str | None:
    """The column of units, unless the study names it as `system`, which keeps the units apart already."""
    found = _named_like(columns, _UNIT)
    if system and normalised_name(system) in map(normalised_name, found):
        return None
    if len(found) > 1:
        raise InputError(
            f"{key}: both {found[0]!r} and {found[1]!r} look like the column of units, within which "
            "values are compared. Name it as `unit`, or write `unit: none`."
        )
    return next(iter(found), None)


def unread_dates(study: Study, column_names: ColumnNames) -> dict[tuple[str, ...], str]:
    """The columns of dates that the study does not name and hdps_check_windowed reads, by their block.

    They are those of each dimension that is silent about `date`, and the cohort's if nothing else reads it.
    """
    found: dict[tuple[str, ...], str] = {}
    for name, dimension in study.dimensions.items():
        if "date" in dimension.model_fields_set or dimension.domain or dimension.wide:
            continue
        named = set(map(normalised_name, [*dimension.columns(), *dimension.filter]))
        header = _header_if_readable(column_names, dimension, f"dimensions.{name}")
        if dates := _named_like([own for own in header if normalised_name(own) not in named], *RECORD_DATE):
            found["dimensions", name] = dates[0]
    if not found or design.is_dated(study):
        return found
    index_date = study.cohort.index_date or ""
    header = _header_if_readable(column_names, study.cohort, "cohort")
    is_there = normalised_name(index_date) in map(normalised_name, header)
    return found | {("cohort",): index_date} if is_there else {}


def explain_unread(problem: str, unread: Mapping[tuple[str, ...], str]) -> str:
    """A problem with one of those columns, with the reason why it was read at all."""
    if not any(f"column {column!r}" in problem for column in unread.values()):
        return problem
    return f"{problem} It is read to check the dimensions that have no `date`; `date: none` skips that."


def _named_like(header: Sequence[str], *patterns: str) -> list[str]:
    """The columns whose normalised names fit a pattern, in the order of the patterns."""
    return [own for pattern in patterns for own in header if re.fullmatch(pattern, normalised_name(own))]


def _header_if_readable(column_names: ColumnNames, source: Source, key: str) -> list[str]:
    """A table that cannot be read has no columns here. Staging reports it, along with the other problems."""
    try:
        return column_names(source, key)
    except InputError:
        return []
