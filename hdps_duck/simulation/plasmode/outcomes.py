"""Outcome models fitted to a study's patients, with the treatment effect replaced by a known one.

Each regression has a ridge penalty that equals a standard normal prior on its coefficients. That hardly moves
those of common covariates, and keeps a rare one from deciding treatment or outcome outright.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.survival import breslow
from hdps_duck.sample import Outcome
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings
from hdps_duck.simulation.truth import marginal_hazard_ratio, risk_contrasts

MOST_TIMES = 2000  # with more distinct times than this, each is rounded up to one of this many quantiles
HAZARD_GROUPS = 300  # the truth is summed over this many levels of the log relative hazard
COX_ROUNDS = 4  # how often the Cox fit alternates between the baseline hazard and the coefficients

Truth = dict[tuple[str, float | None], float]  # by measure and horizon


class OutcomeGenerator(Protocol):
    """What draws one kind of outcome, and knows the true effects of treatment on it."""

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        """New outcomes for these of the study's patients."""

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        """The true marginal effects in a population, which is a weight for each of the study's patients.

        `target_share` is the target arm's share of an analysis's weight. Only a hazard ratio depends on it.
        """


@dataclass(frozen=True)
class BinaryGenerator:
    """Events from a logistic model, with a known conditional odds ratio."""

    name: str
    risks: Floats  # (2, n), under the comparator and under the target

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "BinaryGenerator":
        """The intercept is moved so that the outcome stays as common as it is in the study."""
        _, coefficients = ridge_logistic(_with_treatment(x, treated), outcome.values == 1)
        linear, effect = settings.confounding * (x @ coefficients[:-1]), np.log(settings.ratio)
        observed = linear + effect * treated
        reach = np.abs(observed).max() + 30
        intercept = brentq(lambda a: expit(a + observed).mean() - outcome.values.mean(), -reach, reach)
        return cls(outcome.name, expit(intercept + linear + np.array([[0.0], [effect]])))

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        risk = self.risks[treated.astype(int), rows]
        return Outcome(self.name, "binary", (rng.random(len(rows)) < risk).astype(float))

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        comparator, target = np.average(self.risks, axis=1, weights=population)
        return {(name, None): value for name, value in risk_contrasts(target, comparator).items()}


@dataclass(frozen=True)
class ContinuousGenerator:
    """Values from a linear model with a known difference, plus one of the model's own residuals."""

    name: str
    means: Floats  # under the comparator
    residuals: Floats
    difference: float

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "ContinuousGenerator":
        columns = _with_treatment(x, treated)
        intercept, coefficients = ridge_linear(columns, outcome.values)
        linear = settings.confounding * (x @ coefficients[:-1])
        means = linear + np.mean(outcome.values - linear - settings.difference * treated)
        residuals = outcome.values - intercept - columns @ coefficients
        return cls(outcome.name, means, residuals, settings.difference)

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        noise = rng.choice(self.residuals, len(rows))
        return Outcome(self.name, "continuous", self.means[rows] + self.difference * treated + noise)

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        return {("mean_difference", None): self.difference}


@dataclass(frozen=True)
class SurvivalGenerator:
    """Times to event from a Cox model, with a known conditional hazard ratio.

    Censoring and competing events follow the study's own curves, and are the same for everyone.
    On one day an event comes first, then a competing event, then censoring.
    """

    name: str
    times: Floats  # (t,), distinct and rising. The next three have a value at each of them
    baseline: Floats  # cumulative hazard
    uncensored: Floats  # the chance of no censoring up to and including each time
    no_competing: Floats | None  # the same for a competing event, if the outcome has one
    log_hazard: Floats  # (n,) relative to the baseline, under the comparator
    ratio: float

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "SurvivalGenerator":
        """The baseline is refitted under the known effect, so events stay about as common as in the study."""
        time, event = np.asarray(outcome.time), outcome.values == 1
        times = np.unique(time)
        if len(times) > MOST_TIMES:
            times = np.unique(np.quantile(time, np.linspace(0, 1, MOST_TIMES), method="higher"))
        slot = np.searchsorted(times, time)
        log_hazard = settings.confounding * (x @ ridge_cox(_with_treatment(x, treated), slot, event)[:-1])
        baseline = breslow(slot, event, np.exp(log_hazard) * settings.ratio**treated)
        competing = np.zeros_like(event) if outcome.competing is None else outcome.competing
        uncensored = _kaplan_meier(slot, ~event & ~competing, earlier=event | competing)
        uncensored[-1] = 0
        no_competing = None if outcome.competing is None else _kaplan_meier(slot, competing, earlier=event)
        return cls(outcome.name, times, baseline, uncensored, no_competing, log_hazard, settings.ratio)

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        hazard = np.exp(self.log_hazard[rows]) * self.ratio**treated
        onset = np.searchsorted(self.baseline, rng.standard_exponential(len(rows)) / hazard)
        end = np.searchsorted(-self.uncensored, -rng.random(len(rows)))
        competing = None
        if self.no_competing is not None:
            rival = np.searchsorted(-self.no_competing, -rng.random(len(rows)))
            competing, end = (rival < onset) & (rival <= end), np.minimum(rival, end)
        time = self.times[np.minimum(onset, end)]
        return Outcome(self.name, "survival", (onset <= end).astype(float), time, competing)

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        survival = self._marginal_survival(population)
        onsets = -np.diff(survival)
        alive = 1.0 if self.no_competing is None else _before(self.no_competing)
        observed = np.array([[1 - target_share], [target_share]]) * alive * _before(self.uncensored)
        ratio = marginal_hazard_ratio(observed * survival[:, :-1], observed * onsets)
        truth: Truth = {("hazard_ratio", None): 1.0 if self.ratio == 1 else ratio}
        for day in horizons:
            comparator, target = (onsets * alive)[:, self.times <= day].sum(axis=1)
            truth["risk_difference", day] = target - comparator
            truth["risk_ratio", day] = target / comparator if comparator else np.nan
        return truth

    def _marginal_survival(self, population: Floats) -> Floats:
        """Survival from time 0 if everyone took the comparator, and then the target, shape (2, 1 + t)."""
        edges = np.histogram_bin_edges(self.log_hazard, HAZARD_GROUPS)
        group = np.digitize(self.log_hazard, edges[1:-1])
        weights, totals = (np.bincount(group, population * v) for v in (1, np.exp(self.log_hazard)))
        cumulative = np.outer(totals[weights > 0] / weights[weights > 0], np.r_[0, self.baseline])
        shares = weights[weights > 0] / weights.sum()
        return np.array([shares @ np.exp(-cumulative * ratio) for ratio in (1, self.ratio)])


def _kaplan_meier(slot: Ints, ends: Bools, earlier: Bools) -> Floats:
    """The Kaplan-Meier curve of one way in which follow-up `ends`. `slot` numbers each patient's time.

    Patients whose follow-up ends `earlier` on a day, in another way, are not at risk on that day.
    """
    from lifelines import KaplanMeierFitter

    curve = KaplanMeierFitter().fit(1 + slot - earlier / 2, ends, timeline=1.0 + np.arange(slot.max() + 1))
    return curve.survival_function_.to_numpy(copy=True)[:, 0]


def _before(curve: Floats) -> Floats:
    """The value of a survival curve just before each of its times."""
    return np.r_[1, curve[:-1]]


def _with_treatment(x: sparse.csr_array, treated: Bools) -> sparse.csr_array:
    """Treatment is an outcome model's last column, so that no covariate absorbs its real effect."""
    return sparse.hstack([x, sparse.csr_array(treated[:, None])], format="csr", dtype=float)


def ridge_logistic(x: sparse.csr_array, y: Bools) -> tuple[float, Floats]:
    """The intercept and coefficients of a logistic regression."""
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(x, y)
    return model.intercept_[0], model.coef_[0]


def ridge_linear(x: sparse.csr_array, y: Floats) -> tuple[float, Floats]:
    """The intercept and coefficients of a linear regression."""
    model = Ridge(tol=1e-8).fit(x, y)
    return model.intercept_, model.coef_


def ridge_cox(x: sparse.csr_array, slot: Ints, event: Bools) -> Floats:
    """Cox coefficients with Breslow's ties. Each round is a Poisson regression given the baseline so far."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(COX_ROUNDS):
        exposure = breslow(slot, event, np.exp(x @ coefficients))[slot]
        used = exposure > 0
        model = PoissonRegressor(alpha=1 / exposure.sum(), solver="newton-cholesky", tol=1e-8)
        coefficients = model.fit(x[used], event[used] / exposure[used], exposure[used]).coef_
    return coefficients
