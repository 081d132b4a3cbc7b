import numpy as np
import pytest
from scipy.sparse import csc_array

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.design import Design
from hdps_duck.sample import Outcome
from hdps_duck.topics.controls.positive_controls import inject, target_risks
from tests.methods.cases import effects

SIZE = 100_000


def control(kind, rate=0.02):
    """An outcome that frailty quadruples and that treatment does not affect."""
    random = np.random.default_rng(0)
    frail = random.random(SIZE) < 0.3
    treated = random.random(SIZE) < np.where(frail, 0.7, 0.4)
    onset, end = random.exponential(1 / (rate * np.where(frail, 4, 1))), random.uniform(0, 2, SIZE)
    time = np.ceil(365 * np.minimum(onset, end)) if kind == "survival" else None
    design = Design(np.empty((SIZE, 0)), csc_array(frail[:, None]), ("frail",))
    return Outcome("y", kind, (onset < end) * 1.0, time), treated, frail, design


@pytest.mark.parametrize(("kind", "measure"), [("survival", "hazard_ratio"), ("binary", "risk_ratio")])
def test_injection_multiplies_the_ratio_among_the_frail_and_the_rest_alike(kind, measure):
    outcome, treated, frail, design = control(kind)
    injected = inject(outcome, treated, target_risks(outcome, treated, design), 3, np.random.default_rng(1))
    for rows in (frail, ~frail):
        after, before = (
            effects(each.take(rows), treated[rows])[measure].estimate for each in (injected, outcome)
        )
        assert after / before == pytest.approx(3, rel=0.06)
    assert (injected.values[~treated] == outcome.values[~treated]).all()
    assert (injected.values >= outcome.values).all()


def test_a_risk_cannot_grow_past_one():
    outcome, treated, _, design = control("binary", rate=0.3)
    with pytest.raises(NotEstimable, match="too common"):
        inject(outcome, treated, target_risks(outcome, treated, design), 4, np.random.default_rng(1))


def test_injection_needs_events_to_learn_from():
    outcome, treated, _, design = control("binary", rate=0.0001)
    with pytest.raises(NotEstimable, match="25 events"):
        target_risks(outcome, treated, design)
