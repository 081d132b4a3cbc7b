"""The study's `labels`, put in place of names before any section reads them.

The tables and the study are renamed alike, so a section can look up in one what it finds in the other.
"""

from collections.abc import Mapping
from typing import TypeVar

import pandas as pd

from hdps_duck.fit import SPLINE_KNOTS
from hdps_duck.study.run_settings import DisplayLabels
from hdps_duck.study.study import Study

Entry = TypeVar("Entry")

_COVARIATE_BLOCKS = ("include", "exclude", "histories", "scores", "utilisation", "measurements", "categories")
_COLUMN_LISTS = ("covariates", "categorical", "subgroups")


def labelled_tables(tables: Mapping[str, pd.DataFrame], labels: DisplayLabels) -> dict[str, pd.DataFrame]:
    """The tables, with labels in every column that names an arm, an outcome, a covariate or an analysis."""
    names = dict.fromkeys(["target", "comparator", "arm"], labels.arms) | {"analysis": labels.analyses}
    names |= dict.fromkeys(["outcome", "control"], labels.outcomes)
    names |= dict.fromkeys(["covariate", "subgroup"], labels.covariates)
    names["parameter"] = {SPLINE_KNOTS + name: SPLINE_KNOTS + own for name, own in labels.covariates.items()}

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        known = {column: own for column, own in names.items() if own and column in table}
        if "step" in table:
            known["step"] = _steps(table, labels)
        if "term" in table:
            known["term"] = _terms(table["term"], labels.covariates)
        return table.assign(**{column: _renamed(table[column], own) for column, own in known.items()})

    return {name: labelled(table) for name, table in tables.items()} if labels.as_given() else dict(tables)


def _renamed(column: pd.Series, labels: Mapping[str, str]) -> pd.Series:
    return column.mask(column.isin(labels), column.map(labels))


def _terms(terms: pd.Series, labels: Mapping[str, str]) -> dict[str, str]:
    """New words for the terms of a model: a covariate's own, and those such as `year: 2010`."""
    return {
        term: label + term.removeprefix(name)
        for term in terms.dropna().unique()
        for name, label in labels.items()
        if term == name or term.startswith(f"{name}: ")
    }


def _steps(attrition: pd.DataFrame, labels: DisplayLabels) -> dict[str, str]:
    """New words for the steps of attrition that name a history or two arms."""
    steps = {
        f"{start} {name}": f"{start} {label}"
        for start in ("With", "Without")
        for name, label in labels.covariates.items()
    }
    rows = attrition.reindex(columns=["step", "target", "comparator"]).dropna().drop_duplicates()
    for step, *arms in rows.itertuples(index=False):
        named, shown = (f"Entered while {' and '.join(both)} " for both in (arms, _each(arms, labels.arms)))
        if step.startswith(named):
            steps[step] = shown + step.removeprefix(named)
    return steps


def labelled_study(study: Study, labels: DisplayLabels) -> Study:
    """A copy to be described, and not to be run: its names no longer match the data."""
    if not labels.as_given():
        return study
    cohort, controls = study.cohort, study.negative_controls
    in_cohort = {
        "arms": _keyed(cohort.arms, labels.arms),
        "combination_arm": labels.arms.get(cohort.combination_arm or "", cohort.combination_arm),
        **{key: _keyed(getattr(cohort, key), labels.covariates) for key in _COVARIATE_BLOCKS},
        **{key: _each(getattr(cohort, key), labels.covariates) for key in _COLUMN_LISTS},
    }
    changes: dict[str, object] = {
        "cohort": cohort.model_copy(update=in_cohort),
        "outcomes": _keyed(study.outcomes, labels.outcomes),
        "sensitivity": _keyed(study.sensitivity, labels.analyses),
        "bias_analysis": {
            name: each.model_copy(
                update={
                    "outcomes": _each(each.outcomes, labels.outcomes),
                    "targets": _each(each.targets, labels.arms),
                }
            )
            for name, each in study.bias_analysis.items()
        },
    }
    if controls:
        shown = _each(controls.among(study.outcomes), labels.outcomes)
        changes["negative_controls"] = controls.model_copy(update={"outcomes": shown})
    return study.model_copy(update=changes)


def _each(names: list[str], labels: Mapping[str, str]) -> list[str]:
    return [labels.get(name, name) for name in names]


def _keyed(entries: Mapping[str, Entry], labels: Mapping[str, str]) -> dict[str, Entry]:
    return {labels.get(name, name): entry for name, entry in entries.items()}
