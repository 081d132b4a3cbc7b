"""Copying the tables of a build that ran in any warehouse into DuckDB, and proving each copy whole.

sql/macros/handover.sql says which tables and columns are copied, and what their checksums are. A `Place` is
where they come from: a folder of exported files, or a schema behind a connection.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import duckdb

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.sources.reader import RawTable, Request
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.source import Source
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.plan import Plan

_SEAL = {
    "part": "integer",
    "settings": "text",
    "row_count": "bigint",
    "whole_total": "bigint",
    "inexact_total": "double",
}
_TYPES = {"optional_text": "text", "id": "text"}  # of the kinds that are no type themselves
_TOLERANCE = 1e-8  # of a sum of doubles. It allows for single precision, and for files with nine decimals.
_NULL_WORDS = ["NULL", "\\N", "NA", "null", "\\\\N"]  # how programs print a null
_MAY_HOLD_THEM = {"optional_text", "any"}  # the kinds in which such a word may also be a value
_ROW_NUMBERS = re.compile(r"Unnamed: \d+|__index_level_\d+__")  # the columns that pandas adds
_AGAIN = "Export every table again from one finished build, best as Parquet, and do not edit the files."


class Place(Protocol):
    @property
    def key(self) -> str:
        """How a message names it."""

    def beside(self, ending: str) -> Self:
        """The place of a changed design, which dbt builds in a schema whose name has this ending."""

    def read(self, table: str, request: Request) -> RawTable:
        """The asked columns of a table."""


def handed_over(plan: Plan) -> dict[str, dict[str, str]]:
    """The models that finishing a study reads, each with the kinds of its columns."""
    declared = templates.call("hdps_handed_over", "duckdb", **plan.variables)
    return {model: columns for model, columns in declared.items() if plan.uses(model)}


@dataclass(frozen=True)
class Copier:
    """Copies from one place. `relation` gives what SQL calls the copy of a table."""

    engine: DuckDB
    place: Place
    relation: Callable[[str], str]

    def copy_seal(self, table: str) -> None:
        self._copy(table, _SEAL, lambda: None)

    def copy_models(self, plan: Plan, seal: Mapping[str, Any], done: set[str]) -> None:
        """Copy what a sealed build hands over. `done` has the copies that an earlier design has made."""
        for model, columns in handed_over(plan).items():
            if self.relation(table := plan.table(model)) in done:
                continue
            if not (sealed := seal["checksums"].get(model)):
                raise InputError(f"{self.place.key}: the seal lacks its row for {model}. {_AGAIN}")
            self._copy_model(table, columns, sealed, seal["prints_any_column"], model in plan.own)
            done.add(self.relation(table))

    def _copy_model(
        self, table: str, columns: dict[str, str], sealed: Mapping[str, Any], prints: bool, is_own: bool
    ) -> None:
        def difference() -> str | None:
            sql = templates.call("hdps_checksums", "duckdb", self.relation(table), columns, prints)
            return _difference(self.engine.fetch(table, sql).to_pylist()[0], sealed)

        # A model of the user's may add covariates, of which the checksums know nothing.
        added = self._added_columns(table, columns) if is_own and table.startswith("hdps_predefined") else {}
        if sealed["row_count"]:
            self._copy(table, columns | added, difference)
        else:  # some warehouses write no file for an empty table
            self._create(table, columns, RawTable(table, {}), "")

    def _added_columns(self, table: str, known: Mapping[str, str]) -> dict[str, str]:
        taken = set(map(normalised_name, known))
        names = self.place.read(table, self._request(table, {})).types
        return {
            name: "any" for name in names if not (normalised_name(name) in taken or _ROW_NUMBERS.match(name))
        }

    def _copy(self, table: str, columns: Mapping[str, str], difference: Callable[[], str | None]) -> None:
        """In a text file, a word such as NULL may be a null or itself. The checksums say which it is."""
        raw = self.place.read(table, self._request(table, columns))
        is_in_doubt = raw.is_printed and _MAY_HOLD_THEM.intersection(columns.values())
        try:
            for null_word in ["", *_NULL_WORDS] if is_in_doubt else [""]:
                self._create(table, columns, raw, null_word)
                if not (problem := difference()):
                    return
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            problem = f"is damaged ({str(error).splitlines()[0]:.300})"
        finally:
            if raw.remove_copy:
                raw.remove_copy()
        raise InputError(f"{self.place.key}: {table} {problem}. {_AGAIN}")

    def _create(self, table: str, columns: Mapping[str, str], raw: RawTable, null_word: str) -> None:
        types = {name: _TYPES.get(kind, kind) for name, kind in columns.items() if kind != "any"}
        if raw.types.get("patient_id", "VARCHAR") != "VARCHAR":
            types["patient_id"] = "bigint"
        printed = raw.types if raw.is_printed else {}
        null_words = {
            name: [null_word] if columns[name] in _MAY_HOLD_THEM else _NULL_WORDS for name in printed
        }
        given = {"relation": raw.relation, "null_words": null_words}
        cohort = self.engine.study.cohort
        if untyped := {name: _is_category(name, cohort) for name in printed if name not in types}:
            (fitting,) = self._run("fitting_types", columns=untyped, **given)
            types |= zip(untyped, fitting, strict=True)
        self._run("copy", table=self.relation(table), columns=columns, types=types, **given)

    def _request(self, table: str, columns: Mapping[str, str]) -> Request:
        source, asked = Source.model_validate({"from": table}), dict.fromkeys(columns, "label")
        folder = self.engine.study.folder
        return Request(self.engine.connection, source, asked, (), folder, self.place.key, table)  # type: ignore[arg-type]

    def _run(self, statement: str, /, **arguments: Any) -> list[tuple[Any, ...]]:
        sql = templates.statement("engines/copies", statement, "duckdb", **arguments)
        return self.engine.connection.execute(sql).fetchall()


def _is_category(name: str, cohort: Cohort) -> bool:
    return name in cohort.categorical or (name not in cohort.covariates and name in cohort.grouping_columns)


def _difference(found: Mapping[str, Any], sealed: Mapping[str, Any]) -> str | None:
    """In words, how a copy's checksums differ from those of its seal."""
    if found["row_count"] != sealed["row_count"]:
        counts = f"{found['row_count']:,} rows, and the sealed build made {sealed['row_count']:,}"
        return f"has {counts}. It is partial, or from another build"
    is_close = math.isclose(found["inexact_total"], sealed["inexact_total"] or 0, rel_tol=_TOLERANCE)
    if found["whole_total"] != sealed["whole_total"] or not is_close:
        return "has other values than the sealed build made. It is from another build, rounded or edited"
    return None
