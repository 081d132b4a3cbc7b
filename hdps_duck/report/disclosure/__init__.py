"""Disclosure control: the one way from a result's tables to the page, the notebook and the export."""

import numpy as np
import pandas as pd

from hdps_duck.diagnostics.blinding import without_effects
from hdps_duck.errors import InputError
from hdps_duck.report.disclosure.counts import as_floats, coarse, mask, small, with_cover
from hdps_duck.report.disclosure.counts import significant as significant
from hdps_duck.report.disclosure.names import name_masker, with_sources
from hdps_duck.report.disclosure.registry import RULES
from hdps_duck.report.disclosure.rules import KEYS, Risks, Rule
from hdps_duck.results.result import Result


def shareable(result: Result) -> dict[str, pd.DataFrame]:
    """The declared tables, masked. Each gains a column `masked`, true in the rows that lost a cell."""
    if "estimates" not in result.tables:
        raise InputError("This result holds a selection only. Make one with `hdps-duck run` to report on it.")
    tables = without_effects(result.tables) if result.blind else result.tables
    tables = {
        name: with_sources(table.reset_index(drop=True), result.study) for name, table in tables.items()
    }
    risks = Risks(tables, result.study)
    without_names = name_masker(tables, result.study, risks.limit)
    return {
        name: without_names(_masked(table, RULES[name], risks))
        for name, table in tables.items()
        if name in RULES
    }


def _masked(table: pd.DataFrame, rule: Rule, risks: Risks) -> pd.DataFrame:
    whole = [name for name in table if pd.api.types.is_integer_dtype(table[name])]
    table = table.assign(masked=False)
    if rule.first and len(table):
        table = rule.first(table, risks)
    if rule.counts or rule.derived or rule.effects:
        _mask_declared(table, rule, risks)
    table = table[[column for column in dict.fromkeys(rule.columns) if column in table]].reset_index(
        drop=True
    )
    return table.astype(dict.fromkeys(table.columns.intersection([*whole, "order"]), "Int64"))


def _mask_declared(table: pd.DataFrame, rule: Rule, risks: Risks) -> None:
    counts = [as_floats(table[name]) for name in rule.counts]
    counts += [as_floats(table[whole]) - as_floats(table[part]) for part, whole in rule.wholes.items()]
    few = np.zeros(len(table), bool)
    for values in counts:
        few |= small(values, risks.limit)
    if rule.split_by:
        key = [column for column in (*KEYS, *rule.split_by) if column in table]
        for rows in table.groupby(key, dropna=False).indices.values():
            for values in counts:
                few[rows] = with_cover(values[rows], few[rows], risks.limit)
    near, sparse = risks.flagged(table, "near"), risks.flagged(table, "sparse")
    for column in table.columns.intersection(rule.effects):
        table[column] = table[column].mask(near, coarse(table[column]))
    mask(table, few | sparse, *rule.effects)
    few_events = risks.flagged(table, "few_target") | risks.flagged(table, "few_comparator")
    mask(table, few | near | few_events, *rule.counts, *rule.derived)
