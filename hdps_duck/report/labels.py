"""The study's `labels`, put in place of names before any section reads them.

The tables and the study are renamed alike, so a section can look up in one what it finds in the other.
A name without a label is shown with spaces for its underscores.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

from hdps_duck.fit import SPLINE_KNOTS
from hdps_duck.study.run_settings import DisplayLabels
from hdps_duck.study.settings import Settings
from hdps_duck.study.study import CENSORING_WEIGHTED, Study

Block = TypeVar("Block", bound=Settings)

_COVARIATE_BLOCKS = ("include", "exclude", "histories", "scores", "utilisation", "measurements", "categories")
_COLUMN_LISTS = ("covariates", "categorical", "subgroups", "groups")
_FILTER = "Kept by the filter on "  # and then the names of some columns
# The kind of label that each role of a code list takes. The others are covariates.
_LIST_LABELS = {"arms": "arms", "outcomes": "outcomes", "study_drugs": "", "left_out": ""}


def readable(name: str) -> str:
    """Such as `heart disease` for `heart_disease`."""
    return re.sub(r"(?<=[^\W_])_+(?=[^\W_])", " ", name)


def capitalised(text: str) -> str:
    """The text as a sentence or a cell begins. A first word with capitals of its own, as in `eGFR`, stays."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def display_labels(study: Study, tables: Mapping[str, pd.DataFrame]) -> DisplayLabels:
    """The study's labels, and a readable form of each name that has none."""
    cohorts = [each.cohort for each in (study, *study.designs().values())]
    found = tables["estimates"][["target", "comparator"]].to_numpy().flat
    names = {
        "arms": [*study.cohort.arms, *found],
        "outcomes": list(study.outcomes),
        "covariates": [
            name for each in cohorts for name in (*each.named, *each.coded, *each.include, *each.exclude)
        ],
        "analyses": [name for name in study.sensitivity if name != CENSORING_WEIGHTED],
    }
    return DisplayLabels(**{kind: _completed(given, names[kind]) for kind, given in study.labels})


def _completed(given: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Two names that would then read alike stay as they are."""
    shown = {name: given.get(name) or readable(name) for name in names}
    uses = Counter(shown.values())
    return {name: text for name, text in shown.items() if text != name and uses[text] == 1} | dict(given)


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
        renamed = {column: _renamed(table[column], own) for column, own in known.items() if own}
        return table.assign(**renamed) if renamed else table

    return {
        name: _labelled_lists(table, labels) if name == "list_codes" else labelled(table)
        for name, table in tables.items()
    }


def _labelled_lists(codes: pd.DataFrame, labels: DisplayLabels) -> pd.DataFrame:
    """A list that is an item of a score or a level of a category has the label of that whole."""
    names, wholes, is_part = codes["name"].copy(), codes["part_of"].astype(object), codes["part_of"].notna()
    for role in codes["role"].unique():
        own, rows = dict(labels).get(_LIST_LABELS.get(role, "covariates"), {}), codes["role"] == role
        names = names.mask(rows & ~is_part, _renamed(names, own))
        wholes = wholes.mask(rows & is_part, _renamed(wholes, own))
    return codes.assign(name=names, part_of=wholes)


def _renamed(column: pd.Series, labels: Mapping[str, str]) -> pd.Series:
    return column.mask(named, column.map(labels)) if (named := column.isin(labels)).any() else column


def _terms(terms: pd.Series, labels: Mapping[str, str]) -> dict[str, str]:
    """New words for the terms of a model: a covariate's own, and those such as `year: 2010`."""
    return {
        term: label + term.removeprefix(name)
        for term in terms.dropna().unique()
        for name, label in labels.items()
        if term == name or term.startswith(f"{name}: ")
    }


def _steps(attrition: pd.DataFrame, labels: DisplayLabels) -> dict[str, str]:
    """New words for the steps of attrition that name a history, a column or two arms."""
    steps = {
        f"{start} {name}": f"{start} {label}"
        for start in ("With", "Without")
        for name, label in labels.covariates.items()
    }
    steps |= {
        step: readable(step) for step in attrition["step"].dropna().unique() if step.startswith(_FILTER)
    }
    rows = attrition.reindex(columns=["step", "target", "comparator"]).dropna().drop_duplicates()
    for step, *arms in rows.itertuples(index=False):
        named, shown = (f"Entered while {' and '.join(both)} " for both in (arms, _shown(arms, labels.arms)))
        if step.startswith(named):
            steps[step] = shown + step.removeprefix(named)
    return steps


def labelled_study(study: Study, labels: DisplayLabels) -> Study:
    """A copy to be described, and not to be run: its names no longer match the data."""
    if not any(given for _, given in labels):
        return study
    arms, outcomes, covariates = labels.arms, labels.outcomes, labels.covariates
    in_cohort = dict.fromkeys(("arms", "comparator", "targets", "combination_arm"), arms)
    in_cohort |= dict.fromkeys((*_COVARIATE_BLOCKS, *_COLUMN_LISTS, "cluster"), covariates)
    groups = {"exact": covariates, "stratify_by": covariates}
    entries = {name: _relabelled(each, **groups) for name, each in study.sensitivity.items()}
    changes: dict[str, object] = {
        "cohort": _relabelled(study.cohort, **in_cohort),
        "outcomes": _shown(study.outcomes, outcomes),
        "analysis": _relabelled(study.analysis, **groups),
        "sensitivity": _shown(entries, labels.analyses),
        "bias_analysis": {
            name: _relabelled(each, outcomes=outcomes, targets=arms)
            for name, each in study.bias_analysis.items()
        },
    }
    if controls := study.negative_controls:
        named = controls.model_copy(update={"outcomes": controls.among(study.outcomes)})
        changes["negative_controls"] = _relabelled(named, outcomes=outcomes, sensitivity=labels.analyses)
    if study.risk_score:
        blocks = dict.fromkeys(("demographics", "established", "leave_out"), covariates)
        changes["risk_score"] = _relabelled(study.risk_score, **blocks)
    return study.model_copy(update=changes)


def _relabelled(block: Block, **labels: Mapping[str, str]) -> Block:
    """A block in which each of these settings has labels for names."""
    shown = {key: _shown(getattr(block, key), own) for key, own in labels.items()}
    return block.model_copy(update={key: value for key, value in shown.items() if getattr(block, key)})


def _shown(names: Any, labels: Mapping[str, str]) -> Any:
    """A name, a list of names or some entries by name, with labels in place of the names."""
    if isinstance(names, dict):
        return {labels.get(name, name): entry for name, entry in names.items()}
    return [labels.get(name, name) for name in names] if isinstance(names, list) else labels.get(names, names)
