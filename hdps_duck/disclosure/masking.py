"""Disclosure control: the one way from a result's tables to the page, the notebook and the export."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdps_duck.disclosure.blinding import blinded
from hdps_duck.disclosure.dropped_patients import as_if_none_dropped
from hdps_duck.disclosure.names import name_masker
from hdps_duck.disclosure.repeats import REPEATED_TABLES, repeated_outcomes, with_repeats, without_repeats
from hdps_duck.disclosure.rounding import Masking, as_in_a_paper
from hdps_duck.errors import InputError
from hdps_duck.formats import MASKED
from hdps_duck.results.opening import current_tables
from hdps_duck.results.result import Result
from hdps_duck.tables import DisclosureClass, Table, declared_tables

# The classes whose columns may leave, in the order in which a shared table has them.
SHARED: tuple[DisclosureClass, ...] = ("plain", "count", "figure", "effect", "score", "derived")
MOST_ROWS_AT_ONCE = 200_000  # of `balance` or `covariates`, which are the longest tables


def shareable(result: Result) -> dict[str, pd.DataFrame]:
    """The declared tables, masked. Each gains a column `masked`, which is true in rows that lost a cell."""
    if "estimates" not in result.tables:
        raise InputError("This result holds a selection only. Make one with `hdps-duck run` to report on it.")
    declared, tables = declared_tables(), current_tables(result)
    if result.blind:
        tables = blinded(tables, declared)
    tables = {name: _renumbered(table) for name, table in tables.items()}
    if "rank" in tables.get("covariates", ()):
        tables["covariates"] = tables["covariates"].assign(order=tables["covariates"]["rank"])
    repeats = repeated_outcomes(Masking(tables, result.study))
    tables |= {name: without_repeats(tables[name], repeats) for name in REPEATED_TABLES if name in tables}
    masking = Masking(tables, result.study, repeats)
    if masking.base > 1 and len(masking["balance"]):
        parts = [as_if_none_dropped(each) for each in _in_parts(masking)]
        tables |= {name: _joined([part.pop(name) for part in parts]) for name in list(parts[0])}
        masking = Masking(tables, result.study, repeats)
    without_names = name_masker(masking)
    firsts = Masking({name: without_repeats(rows, repeats) for name, rows in tables.items()}, result.study)

    def shared(table: Table) -> pd.DataFrame:
        whole = firsts if table.name in REPEATED_TABLES else masking
        parts = _in_parts(whole) if table.masked_by_comparison else [whole]
        rows = _joined([without_names(_masked(part[table.name], table, part)) for part in parts])
        return with_repeats(rows, masking) if whole is firsts else rows

    return {name: shared(declared[name]) for name in tables if name in declared and declared[name].is_shared}


def _in_parts(masking: Masking) -> Iterator[Masking]:
    """Each comparison in turn if the tables are large, since masking makes many copies of their rows."""
    if max(len(masking["balance"]), len(masking["covariates"])) <= MOST_ROWS_AT_ONCE:
        yield masking
        return
    for target in masking["estimates"]["target"].unique():
        tables = {
            name: _renumbered(table[table["target"] == target]) if "target" in table else table
            for name, table in masking.tables.items()
        }
        yield Masking(tables, masking.study, masking.repeats)


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)] or parts[:1]
    return pd.concat(filled, ignore_index=True) if len(filled) > 1 else filled[0]


def _renumbered(table: pd.DataFrame) -> pd.DataFrame:
    """The same columns, without a copy, with the rows numbered from 0."""
    table = table.copy(deep=False)
    table.index = pd.RangeIndex(len(table))
    return table


def shared_columns(table: Table) -> list[str]:
    return [name for disclosure in SHARED for name in table.of_class(disclosure)]


def _masked(exact: pd.DataFrame, table: Table, masking: Masking) -> pd.DataFrame:
    """The columns of one table that may leave, rounded unless the study turned masking off."""
    is_untouched = masking.base == 1 or (exact.empty and not table.derives_rows)
    shown = exact if is_untouched else _rounded(exact, table, masking)
    columns = [name for name in shared_columns(table) if name in exact or name in shown]
    in_both = shown.columns.intersection(exact.columns).intersection(columns)
    lost = (shown[in_both].isna() & exact[in_both].reindex(shown.index).notna()).any(axis=1)
    # A figure that no events would leave empty counts as lost too, or this flag would tell 0 from a few.
    if "status" in shown:
        lost |= shown["status"].astype(str).str.startswith(MASKED)
    if table.of_class("effect") and masking.base > 1 and len(shown):
        lost |= masking.has_masked_count(masking.sizes(shown))
    whole = [name for name in columns if name in exact and pd.api.types.is_integer_dtype(exact[name])]
    shown = shown.reindex(columns=columns).astype(dict.fromkeys(whole, "Int64"))
    return shown.assign(masked=lost).reset_index(drop=True)


def _rounded(exact: pd.DataFrame, table: Table, masking: Masking) -> pd.DataFrame:
    """Round each column as its class says, and then let the table derive the others from them."""

    def present(disclosure: DisclosureClass) -> list[str]:
        return list(exact.columns.intersection(table.of_class(disclosure)))

    shown = exact[present("plain")].copy()
    for column in present("count"):
        shown[column] = masking.count(exact[column])
    for column in present("figure") + present("effect"):
        shown[column] = as_in_a_paper(exact[column])
    if effects := present("effect"):
        shown.loc[masking.has_masked_count(masking.sizes(exact)), effects] = np.nan
    if scores := present("score"):
        shown[scores] = exact[scores].astype(float).round(3)
        shown.loc[masking.has_tiny_model(exact), scores] = np.nan
    with np.errstate(all="ignore"):
        return table.derive(exact, shown, masking) if table.derive else shown
