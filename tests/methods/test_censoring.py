"""Censoring weights and the check of censoring, against a simulated truth: the drug does nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from scipy.special import expit

from hdps_duck.covariates.in_memory import MemoryCandidates
from hdps_duck.numerics.intervals import is_ratio, linear_scale
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import ENDINGS, Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.loading import load_study
from hdps_duck.tables import FittedSample
from hdps_duck.topics.censoring.shift import censoring_shifts
from tests.engines import small

CODES = pd.DataFrame({"dimension": "dx", "code": list("abcdefghijkl"), "level": "once", "min_count": 1})
REASONS = np.array([ENDINGS.index(name) for name in ("outcome", "death", "discontinuation", "end of window")])
STUDY = load_study(small.study())
PLAIN = Analysis(k=4, horizons=365, numeric_terms="linear")
WEIGHTED = PLAIN.model_copy(update={"censoring_weights": True})


def as_treated(seed, dependence, count=3000):
    """Two codes and age raise the risk. By `dependence`, they also make patients stop the target drug."""
    random = np.random.default_rng(seed)
    age, flags = random.uniform(-1.7, 1.7, count), random.random((count, len(CODES))) < 0.3
    frailty = 0.4 * age + flags[:, 0] + 0.7 * flags[:, 1] - 0.5
    treated = random.random(count) < expit(0.4 * age + 0.6 * flags[:, 2] - 0.3)
    rates = [0.25 * np.exp(frailty), np.full(count, 0.05), 0.6 * np.exp(dependence * frailty * treated)]
    ends = np.vstack([random.exponential(365 / np.array(rates)), np.full(count, 540)])
    first = ends.argmin(axis=0)
    time = np.ceil(ends.min(axis=0))
    outcome = Outcome("outcome", "survival", (first == 0) * 1.0, time, first == 1, ending=REASONS[first])
    candidates = MemoryCandidates.of(CODES, csc_array(flags), treated, outcome)
    patients, predefined = pd.DataFrame({"patient_id": range(count)}), pd.DataFrame({"age": age})
    return Sample("A", "B", patients, predefined, treated, outcome, candidates, has_dimensions=True)


def fails(sample, fit):
    return (
        censoring_shifts(FittedSample(sample, [fit], STUDY))[fit.name] > STUDY.diagnostics.max_censoring_shift
    )


def test_informative_losses_fail_the_check_and_weights_remove_their_bias():
    sample = as_treated(0, 1, 40_000)
    plain, weighted = (analyse(sample, "hdps", settings) for settings in (PLAIN, WEIGHTED))
    assert fails(sample, plain) and plain.effects[0].ci_upper < 0.92
    assert not fails(sample, weighted)
    assert [linear_scale(effect) for effect in weighted.effects] == pytest.approx([0, 0, 0], abs=0.05)


def test_without_losses_the_weights_change_nothing():
    sample = as_treated(1, 1)
    sample.outcome.ending[sample.outcome.lost] = ENDINGS.index("end of study")
    plain, weighted = (analyse(sample, "hdps", settings) for settings in (PLAIN, WEIGHTED))
    assert weighted.effects == plain.effects and not fails(sample, plain)


@pytest.mark.slow
def test_weighted_intervals_cover_the_truth():
    fits = [analyse(as_treated(seed, 1), "hdps", WEIGHTED) for seed in range(600)]
    covered = [
        [each.ci_lower < is_ratio(each.measure) < each.ci_upper for each in fit.effects] for fit in fits
    ]
    shares = np.mean(covered, axis=0)
    print("coverage of the hazard ratio, risk difference and risk ratio:", shares)
    assert all(0.93 <= share <= 0.99 for share in shares), shares


@pytest.mark.slow
@pytest.mark.parametrize(("dependence", "least", "most"), [(0, 0, 0.02), (1, 0.9, 1)])
def test_the_check_seldom_errs(dependence, least, most):
    samples = (as_treated(seed, dependence) for seed in range(200))
    share = np.mean([fails(sample, analyse(sample, "hdps", PLAIN)) for sample in samples])
    print(f"share that fails at a dependence of {dependence}:", share)
    assert least <= share <= most
