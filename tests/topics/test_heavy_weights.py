"""Under a true null with heavy weights, intervals cover at the nominal rate or the diagnostics fail."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hdps_duck.numerics.logistic import expit
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.tables import FittedSample
from hdps_duck.topics.checks.tables import check_table, heaviest_share
from tests.models.inline import study_of

NO_CANDIDATES = SimpleNamespace(flag_source=None)


def test_the_heaviest_share_weighs_each_arm_alike():
    found = heaviest_share(np.array([3.0, 1, 10, 10]), np.array([True, True, False, False]))
    assert found == pytest.approx(9 / (9 + 1 + 4 + 4))


def replicates(slope, pocket, **settings):
    """Whether each interval covered, and each check's result. 8% of patients are frail and mostly treated."""
    random, size, rows, study = np.random.default_rng(0), 3000, [], study_of()
    for _ in range(300):
        covariates = pd.DataFrame(
            {"x": random.normal(size=size), "frail": (random.random(size) < 0.08) * 1.0}
        )
        x, frail = covariates.to_numpy().T
        treated = random.random(size) < expit(slope * x + pocket * frail)
        onset = random.exponential(10 * np.exp(-0.6 * x - frail))
        outcome = Outcome("y", "survival", (onset < 1) * 1.0, np.ceil(50 * np.minimum(onset, 1)))
        sample = Sample("A", "B", pd.DataFrame(), covariates, treated, outcome, NO_CANDIDATES)
        fit = analyse(sample, "predefined", Analysis(**settings))
        checks = check_table(FittedSample(sample, [fit], study))
        failed = dict(zip(checks.check, checks.result == "fail", strict=True))
        rows.append((fit.effects[0].ci_lower < 1 < fit.effects[0].ci_upper, failed))
    return np.array([covered for covered, _ in rows]), pd.DataFrame([failed for _, failed in rows])


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "pocket"), [(2.5, 0), (0.5, 4.5)])
def test_where_intervals_cover_too_seldom_a_diagnostic_fails(slope, pocket):
    covered, failed = replicates(slope, pocket)
    assert covered.mean() < 0.93
    assert failed.any(axis=1).mean() > 0.97


@pytest.mark.slow
def test_overlap_weights_cover_and_pass_on_the_same_patients():
    covered, failed = replicates(0.5, 4.5, estimand="overlap")
    assert covered.mean() > 0.93
    assert not failed.any(axis=None)
