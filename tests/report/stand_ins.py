"""The methods of a study that has not run, from tables that stand in for its results."""

from types import SimpleNamespace

import pandas as pd

from hdps_duck.pipeline.analysis import planned_analyses
from hdps_duck.report.blocks import Table, Text
from hdps_duck.report.view import whole_study
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.loading import load_study
from hdps_duck.topics.methods.section import SECTION
from hdps_duck.topics.supplement.code_lists import code_lists


def stand_in_tables(study):
    """What a run of a study would report, as far as the methods read it. No figure depends on a setting."""
    cohort, rows = study.cohort, []
    for outcome in study.outcomes_of_interest:
        kind = SimpleNamespace(name=outcome, kind=outcome_kind(study, outcome))
        sample = SimpleNamespace(outcome=kind, predefined=pd.DataFrame({"age": [1]}), has_dimensions=True)
        for target in cohort.targets or [arm for arm in cohort.arms if arm != cohort.comparator] or ["new"]:
            rows += [
                (target, cohort.comparator, outcome, name, 5) for name in planned_analyses(study, sample)
            ]
    estimates = pd.DataFrame(rows, columns=["target", "comparator", "outcome", "analysis", "k"])
    return {
        "estimates": estimates,
        "covariates": estimates[["target", "outcome"]].drop_duplicates(),
        "balance": pd.DataFrame({"kind": ["measurement"], "covariate": "age"}),
        "diagnostics": pd.DataFrame({"check": ["censoring"], "result": "pass"}),
        "risk_models": pd.DataFrame({"chosen": [True], "description": "codes"}),
    }


def methods_blocks(given):
    study = load_study(given)
    run = {"format_version": 2, "blind": False, "versions": {"hdps-duck": "1"}}
    view = whole_study(study, run, stand_in_tables(study))
    return [block for part in (*SECTION.parts, code_lists) for block in part.build(view)]


def methods(given):
    """The paragraphs and the tables of definitions, without the column that repeats the raw settings."""
    blocks = methods_blocks(given)
    tables = [
        each.cells.drop(columns="Changed settings", errors="ignore")
        for each in blocks
        if isinstance(each, Table)
    ]
    cells = [cell for table in tables for cell in table.to_numpy().flat]
    return " | ".join([*(block.text for block in blocks if isinstance(block, Text)), *cells])
