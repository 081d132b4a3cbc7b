"""Fitting a disease risk model, with code selection and components repeated inside each fold.

The method is that of "Dimension reduction and shrinkage methods for high dimensional disease risk scores in
historical data".
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csc_array

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.components import Components, principal_components
from hdps_duck.scores.logistic import fit_logistic
from hdps_duck.scores.odds import expit
from hdps_duck.scores.penalised.families import held_out_deviance
from hdps_duck.scores.penalised.path import linear_predictor, past_the_minimum
from hdps_duck.scores.penalised.problem import STEPS, Problem
from hdps_duck.scores.records import Design
from hdps_duck.study.risk_score import RiskModel

INFINITE = 1e-7  # a fitted risk this close to 0 or 1 comes from a coefficient without a finite estimate


@dataclass
class History:
    """The historical cohort. Training set 0 is everybody, and set f leaves fold f out."""

    terms: Floats  # (n, q) the encoded predefined covariates
    blocks: Sequence[str]  # (q,) the block of each
    flags: csc_array  # (n, p) every code that any training set selects
    selections: Sequence[Ints]  # for each training set, its columns of `flags` in rank order
    events: Bools
    folds: Ints  # (n,) from 1
    scale: bool = True
    _components: dict[tuple[int, int], Components] = field(default_factory=dict)

    def columns(self, model: RiskModel) -> Bools:
        return np.array([block in model.blocks for block in self.blocks], bool)

    def components(self, count: int, left_out: int) -> Components:
        if (count, left_out) not in self._components:
            flags = self.flags[:, self.selections[left_out]][self.folds != left_out]
            self._components[count, left_out] = principal_components(flags, count, scale=self.scale)
        return self._components[count, left_out]

    def design(self, model: RiskModel, left_out: int) -> Design:
        """Everybody's columns, as one training set defines them."""
        dense = self.terms[:, self.columns(model)]
        flags = self.flags[:, self.selections[left_out] if "codes" in model.blocks else []]
        if model.components and flags.shape[1]:
            dense = np.hstack([dense, self.components(model.components, left_out).of(flags)])
            flags = flags[:, []]
        return Design(dense, flags, ())


@dataclass(frozen=True)
class RiskFit:
    """Components are linear in the codes, so every model is one coefficient for each term and code."""

    intercept: float
    terms: Floats  # (q,), 0 outside the model's blocks
    codes: Floats  # for the first of `History.selections`; empty without the block of codes
    variables: int  # the model's columns
    penalty: float | None
    apparent: Floats  # (n,) the fitted risks
    held_out: Floats  # (n,) each patient's risk from the fit without their fold; NaN where that failed
    status: str


def fit_risk_model(history: History, model: RiskModel) -> RiskFit:
    designs = [history.design(model, left_out) for left_out in range(len(history.selections))]
    if not _width(designs[0]):
        raise NotEstimable(f"the study has no covariate in the blocks {', '.join(model.blocks)}")
    if model.penalty == "none":
        penalty, (coefficients, held_out) = None, _plain(history, designs)
    else:
        penalty, coefficients, held_out = _penalised(history, designs, float(model.penalty == "lasso"))
    apparent = expit(linear_predictor(designs[0], coefficients))
    terms, inside = np.zeros(len(history.blocks)), history.columns(model)
    intercept, terms[inside], codes = coefficients[0], *np.split(coefficients[1:], [inside.sum()])
    if model.components and len(codes):
        components = history.components(model.components, 0)
        codes = components.rotation @ codes
        intercept -= components.centre @ codes
    status = _status(apparent, held_out, penalty)
    return RiskFit(intercept, terms, codes, len(coefficients) - 1, penalty, apparent, held_out, status)


def _status(apparent: Floats, held_out: Floats, penalty: float | None) -> str:
    if penalty is None and np.minimum(apparent, 1 - apparent).min() < INFINITE:
        return "no convergence: some coefficients are infinite, since their patients all have one outcome"
    return "no convergence in cross-validation" if np.isnan(held_out).any() else "ok"


def _plain(history: History, designs: Sequence[Design]) -> tuple[Floats, Floats]:
    whole, held_out = fit_logistic(designs[0], history.events), np.full(len(history.events), np.nan)
    for fold, design in enumerate(designs[1:], 1):
        rows = history.folds == fold
        try:
            held_out[rows] = fit_logistic(design, history.events, 1.0 * ~rows).fitted[rows]
        except NotEstimable:
            break
    return np.r_[whole.intercept, whole.coefficients], held_out


def _penalised(history: History, designs: Sequence[Design], alpha: float) -> tuple[float, Floats, Floats]:
    """Every column is penalised. The penalty is that of the least held-out deviance."""
    events, folds = history.events.astype(float), history.folds
    whole, *others = (
        Problem(d, events, alpha=alpha, factors=np.ones(_width(d)), weights=1.0 * (folds != left_out))
        for left_out, d in enumerate(designs)
    )
    penalties = next(whole.walk()).penalty * np.geomspace(1, 1e-4, STEPS)
    solutions, held_out, by_fold = [], [], []
    for first, *steps in zip(*(problem.walk(penalties) for problem in (whole, *others)), strict=True):
        solutions.append(first.solution[:, 0].copy())
        held_out.append(np.hstack([step.linear for step in steps])[np.arange(len(folds)), folds - 1])
        by_fold.append(np.bincount(folds - 1, held_out_deviance("binomial", events, held_out[-1])))
        if past_the_minimum(np.array(by_fold)):
            break
    deviance = np.sum(by_fold, axis=1)
    best = int(deviance.argmin())
    # A fold is scored at the penalty that the other folds choose, so its own outcomes do not flatter it.
    chosen = (deviance[:, None] - by_fold).argmin(axis=0)[folds - 1]
    risks = expit(np.array(held_out)[chosen, np.arange(len(folds))])
    return float(penalties[best]), whole.polish(penalties[best], solutions[best]), risks


def _width(design: Design) -> int:
    return design.predefined.shape[1] + design.flags.shape[1]
