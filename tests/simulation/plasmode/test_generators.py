import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

from hdps_duck.methods.effects import estimate
from hdps_duck.sample import Outcome
from hdps_duck.simulation.plasmode.generator import FITTERS
from hdps_duck.simulation.plasmode.outcomes import ridge_cox
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings
from hdps_duck.study.analysis import Analysis

N = 4000
rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=N), rng.random(N) < 0.3])
TREATED = rng.random(N) < expit(X @ [0.8, -0.5])
LINEAR = X @ [1.0, 0.7] + 1.5 * TREATED
ONSET, DEATH, END = (np.ceil(rng.exponential(scale)) for scale in (40 / np.exp(LINEAR), [50] * N, [30] * N))
TIME = np.minimum(ONSET, np.minimum(DEATH, END))
EVENT = ONSET == TIME
OUTCOMES = {
    "survival": Outcome("y", "survival", EVENT.astype(float), TIME),
    "competing": Outcome("y", "survival", EVENT.astype(float), TIME, ~EVENT & (DEATH == TIME)),
    "binary": Outcome("y", "binary", (rng.random(N) < expit(LINEAR - 2)).astype(float)),
    "continuous": Outcome("y", "continuous", LINEAR + rng.normal(size=N)),
}


def generator(name, **settings):
    outcome = OUTCOMES[name]
    return FITTERS[outcome.kind](sparse.csr_array(X), TREATED, outcome, PlasmodeSettings(**settings))


def test_cox_coefficients_are_those_of_statsmodels():
    columns = np.column_stack([X, TREATED])
    ours = ridge_cox(sparse.csr_array(columns), np.unique(TIME, return_inverse=True)[1], EVENT)
    assert ours == pytest.approx(PHReg(TIME, columns, EVENT, ties="breslow").fit().params, abs=0.02)


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_truth_is_what_a_large_trial_in_that_population_finds(name):
    made, rng = generator(name, ratio=0.4, difference=-0.7), np.random.default_rng(1)
    rows = rng.choice(N, 400_000, p=TREATED / TREATED.sum())
    arm = rng.random(len(rows)) < 0.5
    truth = made.effects(TREATED.astype(float), 0.5, [10.0])
    effects = estimate(made.draw(rows, arm, rng), arm, None, Analysis(horizons=[10]))
    found = {(effect.measure, effect.horizon_days): effect.estimate for effect in effects}
    assert found == pytest.approx(truth, rel=0.025)
    for measure in {"hazard_ratio", "odds_ratio"} & {measure for measure, _ in truth}:
        assert 0.44 < truth[measure, None] < 1


@pytest.mark.parametrize("name", OUTCOMES)
def test_simulated_outcomes_are_as_common_and_as_early_as_the_real_ones(name):
    real, rows = OUTCOMES[name], np.tile(np.arange(N), 20)
    drawn = generator(name, ratio=2).draw(rows, TREATED[rows], np.random.default_rng(2))
    assert drawn.values.mean() == pytest.approx(real.values.mean(), rel=0.04)
    if real.time is not None:
        assert drawn.time.mean() == pytest.approx(real.time.mean(), rel=0.06)
    if real.competing is not None:
        assert drawn.competing.mean() == pytest.approx(real.competing.mean(), rel=0.08)
        assert not (drawn.competing & (drawn.values == 1)).any()


def test_confounding_multiplies_the_covariates_effects():
    assert generator("survival", confounding=2).log_hazard == pytest.approx(
        2 * generator("survival").log_hazard
    )
    assert np.ptp(generator("binary", confounding=0).risks) == 0
