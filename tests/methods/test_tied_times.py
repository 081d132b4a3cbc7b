"""Times that differ only by rounding error are one time."""

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.numerics.arrays import tied_times
from tests.pipeline.small_studies import cohort

TIMES = [0.1 * 3, 0.3, 0.3, 1 / 3, 1 - 2 / 3, 0.7 + 0.1, 0.8, 1 / 3 + 1e-9, 1000 + 1e-6, 1000, 1000.001, 2]


def test_ties_and_the_hazard_ratio_are_those_of_r():
    """The answers are from `aeqSurv` and `coxph` in R's survival, on these same expressions."""
    assert (np.unique(tied_times(np.array(TIMES)), return_inverse=True)[1] + 1).tolist() == [
        1,
        1,
        1,
        2,
        2,
        3,
        3,
        2,
        5,
        5,
        6,
        4,
    ]
    patients = pd.DataFrame(
        {
            "patient_id": range(12),
            "treatment": [1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 0],
            "event": [1, 1, 0, 1, 1, 1, 1, 0, 1, 1, 1, 0],
            "days": TIMES,
        }
    )
    study = {
        "cohort": {"from": patients, "comparator": 0},
        "outcomes": {"y": {"event": "event", "time": "days"}},
    }
    found = hdps_duck.run(study, report=False).estimates.iloc[0]
    assert [found["estimate"], found["std_error"]] == pytest.approx([1.608215212, 0.720073459])


def test_rounding_error_changes_no_table_even_at_a_horizon_or_the_end_of_follow_up():
    exact = cohort(600)
    exact["days"] = np.ceil((exact["days"] + 1) / 100) * 100
    noisy = exact.assign(days=exact["days"] * (1 + np.random.default_rng(0).choice([-4e-16, 4e-16], 600)))
    found = []
    for patients in (exact, noisy):
        study = {
            "cohort": {
                "from": patients,
                "comparator": "B",
                "covariates": ["age"],
                "follow_up": {"days": 600},
            },
            "outcomes": {"timed": {"event": "event", "time": "days"}},
            "analysis": {"horizons": [300, 600]},
            "sensitivity": {"robust": {"adjustment": "aipw", "outcome_model": "linear"}},
        }
        found.append(hdps_duck.run(study, report=False).tables)
    assert found[0]["estimates"].dropna(subset="horizon_days")["status"].eq("ok").all()
    for name, table in found[0].items():
        pd.testing.assert_frame_equal(found[1][name], table, obj=name)
