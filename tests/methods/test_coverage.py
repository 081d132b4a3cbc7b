"""Intervals against a simulated truth: no effect, on which every estimand and measure agrees."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.sparse import csc_array

from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import adjust
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.numerics.logistic import expit, fit_logistic
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.curves.tables import check_proportional_hazards

pytestmark = pytest.mark.slow
METHODS = {
    "weighting": {},
    "overlap": {"estimand": "overlap"},
    "matching": {"adjustment": "matching"},
    "matching_1_3": {"adjustment": "matching", "match_ratio": 3},
    "strata": {"adjustment": "strata"},
    "fine_strata": {"adjustment": "fine_strata", "estimand": "att"},
    "regression": {"adjustment": "regression"},
}


def study(random, size=1000):
    x = random.normal(size=size)
    treated = random.random(size) < expit(0.6 * x - 0.7)
    score = fit_logistic(Design(x[:, None], csc_array((size, 0), dtype=bool), ("x",)), treated).fitted
    onset, death = random.exponential(np.exp(-0.4 * x) * [[700], [2000]])
    time = np.minimum.reduce([onset, death, random.uniform(0, 800, size)])
    outcomes = (
        Outcome("timed", "survival", (time == onset) * 1.0, np.ceil(time / 7) * 7, time == death),
        Outcome("ever", "binary", (onset < 200) * 1.0),
        Outcome("kg", "continuous", 0.5 * x + random.normal(size=size)),
    )
    return score, treated, outcomes


@pytest.mark.parametrize("method", METHODS)
def test_intervals_cover_and_hazards_are_not_called_disproportional(method):
    random, settings = np.random.default_rng(0), Analysis(**METHODS[method], horizons=365)
    covered = defaultdict(list)
    for _ in range(500):
        score, treated, outcomes = study(random)
        adjustment = adjust(score, treated, settings)
        for outcome in outcomes:
            for effect in estimate(outcome, treated, adjustment, settings):
                truth = is_ratio(effect.measure)
                covered[outcome.name, effect.measure].append(effect.ci_lower < truth < effect.ci_upper)
        covered["hazards"].append(check_proportional_hazards(outcomes[0], treated, adjustment).p_value > 0.05)
    shares = {key: np.mean(values) for key, values in covered.items()}
    assert all(0.925 <= share <= 0.99 for share in shares.values()), shares
