import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.page import render_page

pytestmark = pytest.mark.slow
N = 600


def twins(swapped):
    """Pairs of patients who differ in arm and outcome alone. Swapping the arms reverses the effect."""
    random, ids = np.random.default_rng(1), np.arange(N)
    event = (random.random(N) < np.where(ids % 2, 0.5, 0.2)).astype(int)
    cohort = pd.DataFrame(
        {"patient_id": ids, "event": event, "days": random.integers(1, 500, N) // (1 + event)}
    )
    cohort = cohort.assign(treatment=np.where(ids % 2 == swapped, "A", "B"), age=ids // 2 % 40)
    dx = pd.concat(
        pd.DataFrame({"patient_id": ids[ids // 2 % step == 0], "code": f"C{step}"}) for step in (3, 5)
    )
    marker = pd.DataFrame({"patient_id": ids[ids % 2 == swapped][:100], "code": "ONLY_A"})
    return {
        "cohort": {"from": cohort, "comparator": "B", "covariates": ["age"]},
        "outcomes": {"y": {"event": "event", "time": "days"}},
        "dimensions": {"dx": {"from": pd.concat([dx, marker])}},
        "analysis": {"horizons": [100], "ranking": "exposure"},
    }


def test_a_blind_run_is_the_same_whichever_arm_does_better():
    one, other = (hdps_duck.run(twins(swapped), blind=True) for swapped in (0, 1))
    assert one.tables.keys() == other.tables.keys()
    assert len(one.diagnostics)
    for name in one.tables:
        first, second = (
            r.tables[name].drop(columns="instrument_like", errors="ignore") for r in (one, other)
        )
        pd.testing.assert_frame_equal(first, second, atol=1e-6, obj=name)
    view = view_of(one)
    chapters = contents(view)
    assert chapters[0].panels[0].blocks[0].answers[0][1] == "withheld"
    assert "Risk over time" not in render_page(view, chapters)


def test_the_same_studies_differ_when_not_blind():
    one, other = (hdps_duck.run(twins(swapped), report=False).estimates["estimate"][0] for swapped in (0, 1))
    assert one < 0.5 < 2 < other
