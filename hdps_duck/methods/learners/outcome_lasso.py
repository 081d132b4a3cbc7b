"""How strongly each flag predicts the outcome, given treatment and all the other covariates.

The outcome-aware learners start from this lasso, and `ranking: outcome_lasso` and `bross_lasso` rank by it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from hdps_duck.covariates.selection import Ranking
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.design import Design, column_spreads
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import (
    PenalisedModel,
    cross_validate,
    fit_path,
    linear_predictor,
    make_folds,
)
from hdps_duck.numerics.survival import BaselineHazard
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis

PREDICTIVE = 2.0  # the z-score from which a covariate counts as predicting the outcome


@dataclass(frozen=True)
class Response:
    """An outcome as a regression sees it."""

    family: families.Family
    y: Floats
    weights: Floats

    @classmethod
    def of(cls, outcome: Outcome, treated: Bools) -> Self:
        if outcome.time is None:
            family: families.Family = "binomial" if outcome.kind == "binary" else "gaussian"
            return cls(family, outcome.values, np.ones(len(treated)))
        observed = outcome.time, outcome.values == 1, treated
        return cls("poisson", *BaselineHazard.of(*observed).rates(*observed))

    def dispersion(self, linear: Floats) -> float:
        """What turns a deviance into twice a log-likelihood."""
        return max(float(np.mean((self.y - linear) ** 2)), 1e-300) if self.family == "gaussian" else 1.0


@dataclass(frozen=True)
class OutcomeLasso:
    """A fitted lasso of the outcome."""

    response: Response
    linear: Floats  # (n,) the lasso's linear predictor
    kept: Bools  # (p,) the flags in the lasso
    z: Floats  # (p,) each kept flag's nearly unshrunk coefficient, in the standard errors that it has alone

    @property
    def predictive(self) -> Bools:
        """(p,) the flags that clearly predict the outcome."""
        return self.z >= PREDICTIVE


def with_treatment(design: Design, treated: Bools) -> Design:
    """The design of an outcome model: treatment comes first among the predefined columns."""
    predefined = np.column_stack([treated, design.predefined]).astype(np.float64, copy=False)
    return replace(design, predefined=predefined, names=("(treatment)", *design.names))


def fit_outcome_lasso(design: Design, treated: Bools, outcome: Outcome, settings: Analysis) -> OutcomeLasso:
    """A cross-validated lasso, and a refit of the flags it keeps at a tenth of its penalty."""
    response, design = Response.of(outcome, treated), with_treatment(design, treated)
    family, y, weights, first = response.family, response.y, response.weights, 1 + design.predefined.shape[1]
    folds = make_folds((y > 0) & (family != "gaussian"), settings.penalty_folds, settings.seed)
    problem = PenalisedModel(design, y, family, folds=folds, weights=weights)
    path = cross_validate(problem)
    kept = path.coefficients[first:, path.best] != 0

    narrow = design.with_flags(kept)
    relaxed = PenalisedModel(narrow, y, family, weights=weights)
    penalty = path.penalties[path.best] / problem.mean_factor * relaxed.mean_factor / 10
    coefficients = fit_path(relaxed, [penalty]).coefficients[:, 0]
    linear = linear_predictor(narrow, coefficients)
    information = weights * families.variance(family, families.mean(family, linear))
    flagged = narrow.flags.T @ information
    precision = np.maximum(flagged * (1 - flagged / information.sum()), 0) / response.dispersion(linear)
    z = np.zeros(len(kept))
    z[kept] = np.abs(coefficients[first:]) * np.sqrt(precision)
    return OutcomeLasso(response, linear_predictor(design, path.coefficients[:, path.best]), kept, z)


def by_strength(lasso: OutcomeLasso, design: Design) -> np.ndarray:
    """The flags in order: those kept by their z-score, then the rest by correlation with the residual."""
    response = lasso.response
    residuals = response.weights * (response.y - families.mean(response.family, lasso.linear))
    correlation = np.abs(design.flags.T @ residuals) / column_spreads(design)[design.predefined.shape[1] :]
    return np.lexsort((-np.round(correlation / (correlation.max(initial=0) or 1), 6), -np.round(lasso.z, 6)))


def _importance(design: Design, sample: Sample, settings: Analysis) -> Floats:
    """The z-score of each flag that the lasso keeps."""
    with threadpool_limits(1):
        return fit_outcome_lasso(design, sample.treated, sample.outcome, settings).z


OUTCOME_LASSO = Ranking(
    "by a cross-validated lasso of the outcome on treatment and all covariates", _importance
)
BROSS_LASSO = Ranking(
    "by a cross-validated lasso of the outcome, among the highest by Bross's formula",
    _importance,
    is_offered_all=False,
)
