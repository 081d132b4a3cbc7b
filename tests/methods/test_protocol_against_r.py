"""Exact matching, strata, clusters, multivariable models, rates and censoring weights, as R gives them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdps_duck

REFERENCE = Path(__file__).parents[1] / "reference" / "protocol"
R = json.loads((REFERENCE / "answers.json").read_text(encoding="utf-8"))
EXACT = {"adjustment": "matching", "match_order": "largest", "exact": "region"}
STRATA = {"adjustment": "strata", "strata": 5}
CONVENTIONAL = {"adjustment": "multivariable"}
CLUSTERED = {"cohort": {"cluster": "site"}}
ANALYSES = {
    "exact": EXACT,
    "exact_by_set": EXACT | {"stratify_by": "matched_set"},
    "exact_strata": STRATA | {"exact": "region"},
    "by_region": {"stratify_by": "region"},
    "clustered": CLUSTERED,
    "clustered_strata": STRATA | CLUSTERED,
    "conventional": CONVENTIONAL,
    "conventional_by_region": CONVENTIONAL | {"stratify_by": "region"},
    "conventional_clustered": CONVENTIONAL | CLUSTERED,
    "censoring": {"censoring_weights": True, "horizons": 600},
}
OUTCOME_OF = {"odds_ratio": "admitted", "mean_difference": "kg"}


@pytest.fixture(scope="module")
def result():
    cohort = {"from": REFERENCE / "patients.csv", "treatment": "treated", "comparator": "0"}
    study = {
        "cohort": cohort | {"covariates": ["x", "flag"], "follow_up": {"days": 1000}},
        "outcomes": {
            "timed": {"event": "event", "time": "days"},
            "admitted": {"event": "admitted"},
            "kg": {"value": "kg"},
        },
        "analysis": {"numeric_terms": "linear", "estimand": "ate"},
        "sensitivity": ANALYSES,
    }
    return hdps_duck.run(study, report=False)


def on_the_scale_of_r(row):
    return [row.estimate if row.measure.endswith("difference") else np.log(row.estimate), row.std_error]


@pytest.mark.parametrize(
    ("measure", "analysis"),
    [(measure, name) for measure in R if measure not in ("rates", "matched") for name in R[measure]],
)
def test_estimates_and_standard_errors(result, measure, analysis):
    rows = result.estimates.set_index(["outcome", "analysis", "measure"], drop=False)
    row = rows.loc[OUTCOME_OF.get(measure, "timed"), analysis, measure]
    assert on_the_scale_of_r(row) == pytest.approx(R[measure][analysis], abs=1e-6)


@pytest.mark.parametrize(
    ("analysis", "measure"), [(name, m) for name in R["rates"] for m in R["rates"][name]]
)
def test_rates(result, analysis, measure):
    rows = result.tables["rates"].query("analysis == @analysis and measure == @measure and arm != '0'")
    (row,) = rows.itertuples()
    assert on_the_scale_of_r(row) == pytest.approx(R["rates"][analysis][measure], abs=1e-6)


def test_exact_matching_keeps_as_many_as_matchit(result):
    row = result.estimates.query("analysis == 'exact'").iloc[0]
    events = pd.read_csv(REFERENCE / "patients.csv", index_col="patient_id").event[R["matched"]].sum()
    assert row.n_target + row.n_comparator == len(R["matched"])
    assert row.events_target + row.events_comparator == events
