"""Fitting the risk models of one outcome, in the historical cohort alone.

The selection of codes and the principal components are repeated inside each fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csc_array
from scipy.stats import rankdata

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design, encode
from hdps_duck.numerics.intervals import Z95
from hdps_duck.numerics.logistic import expit, fit_logistic
from hdps_duck.numerics.penalised.families import held_out_deviance
from hdps_duck.numerics.penalised.path import (
    STEPS,
    PenalisedModel,
    linear_predictor,
    make_folds,
    past_the_minimum,
)
from hdps_duck.numerics.prediction import c_statistic
from hdps_duck.numerics.principal_components import Components, principal_components
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.study.risk_score import RiskModel, RiskScoreSettings
from hdps_duck.topics.risk_scores.score import FittedModel, RiskScore
from hdps_duck.warehouse.samples import Warehouse

INFINITE = 1e-7  # a fitted risk this close to 0 or 1 comes from a coefficient without a finite estimate

_MODELS = ("hdps_risk_entries", "hdps_risk_cells", "hdps_risk_ranking")


def c_statistic_interval(score: Floats, response: Bools) -> tuple[float, float, float]:
    """The C-statistic and its 95% interval by the method of DeLong et al., as in R's pROC."""
    if min(response.sum(), (~response).sum()) < 2:
        return np.nan, np.nan, np.nan
    ranks = rankdata(score)
    cases, others = ((ranks[rows] - rankdata(score[rows])) / (~rows).sum() for rows in (response, ~response))
    margin = Z95 * np.sqrt(cases.var(ddof=1) / len(cases) + others.var(ddof=1) / len(others))
    return cases.mean(), max(cases.mean() - margin, 0), min(cases.mean() + margin, 1)


def fit_models(
    warehouse: Warehouse, sample: Sample, settings: RiskScoreSettings, seed: int
) -> tuple[dict[str, FittedModel], pd.DataFrame]:
    """The models by name, and the ranking of the codes."""
    events = sample.outcome.values > 0
    if min(events.sum(), (~events).sum()) < settings.folds:
        raise NotEstimable("the historical cohort has fewer patients with or without the event than folds")
    folds = make_folds(events, settings.folds, seed) + 1
    with stage("Ranking codes for the risk score", sample.outcome.name):
        ranking = rank_codes(warehouse, sample, folds, settings)
    selected = ranking[ranking["selected"]]
    codes = selected.drop_duplicates(["dimension", "code"]).assign(min_count=1)
    history, names = _history(sample, settings, selected, codes, folds)
    models = {}
    for label, model in settings.models().items():
        try:
            with stage("Fitting the risk score", f"{sample.outcome.name}, model {label}"):
                fit = fit_risk_model(history, model)
        except NotEstimable as reason:
            models[label] = FittedModel(model, None, {}, str(reason))
            continue
        used = sample.predefined[
            [name for name in sample.predefined if settings.block_of(name) in model.blocks]
        ]
        terms = {
            name: b for name, b, kept in zip(names, fit.terms, history.columns(model), strict=True) if kept
        }
        score = _score(model, fit, used, terms, codes)
        models[label] = FittedModel(model, score, _figures(fit, history), fit.status)
    return models, ranking[ranking["left_out"] == 0].drop(columns="left_out")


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


def _history(
    sample: Sample, settings: RiskScoreSettings, selected: pd.DataFrame, codes: pd.DataFrame, folds: Ints
) -> tuple[History, list[str]]:
    """The arrays that every model is fitted to, and the name of each of their predefined terms."""
    columns = selected.groupby(["dimension", "code"], sort=False).ngroup().to_numpy()
    covariates = {
        name: encode(sample.predefined[[name]]) for name in sample.predefined if settings.block_of(name)
    }
    history = History(
        terms=np.hstack([np.empty((len(sample), 0)), *(terms for terms, _ in covariates.values())]),
        blocks=[settings.block_of(name) for name, (_, names) in covariates.items() for _ in names],
        flags=sample.candidates.flags(codes),
        selections=[columns[selected["left_out"] == left_out] for left_out in range(settings.folds + 1)],
        events=sample.outcome.values > 0,
        folds=folds,
        scale=settings.scale_components,
    )
    return history, [name for _, names in covariates.values() for name in names]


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


def rank_codes(
    warehouse: Warehouse, sample: Sample, folds: Ints, settings: RiskScoreSettings
) -> pd.DataFrame:
    """The ranking in everybody (`left_out` 0), and the codes that are selected without each fold."""
    runner, limits = warehouse.runner, {"top_codes": settings.top_codes, "k": settings.k}
    with runner.engine.lend(
        "hdps_risk_folds", pa.table({"entry_key": sample.entries, "fold": folds})
    ) as lent:
        given = {"risk_folds": lent, "risk_outcome": sample.outcome.name, "risk_score": limits}
        return runner.query("risk_ranking", _MODELS, **given).to_pandas().drop(columns="outcome")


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
        PenalisedModel(d, events, alpha=alpha, factors=np.ones(_width(d)), weights=1.0 * (folds != left_out))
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


def _score(
    model: RiskModel, fit: RiskFit, covariates: pd.DataFrame, terms: dict[str, float], codes: pd.DataFrame
) -> RiskScore:
    categories = covariates.select_dtypes("category")
    by_dimension: dict[str, dict[str, float]] = {}
    for dimension, code, coefficient in zip(codes["dimension"], codes["code"], fit.codes, strict=False):
        if coefficient:
            by_dimension.setdefault(dimension, {})[code] = coefficient
    return RiskScore(
        model=model,
        penalty=fit.penalty,
        intercept=fit.intercept,
        medians=covariates.drop(columns=categories.columns).median().fillna(0).to_dict(),
        levels={
            name: list(values.cat.remove_unused_categories().cat.categories)
            for name, values in categories.items()
        },
        terms=terms,
        codes=by_dimension,
    )


def _figures(fit: RiskFit, history: History) -> dict[str, float | None]:
    apparent, lower, upper = c_statistic_interval(fit.apparent, history.events)
    in_folds = [history.folds == fold for fold in np.unique(history.folds)]
    by_fold = [c_statistic(fit.held_out[rows], history.events[rows]) for rows in in_folds]
    held_out = np.nan if np.isnan(fit.held_out).any() else float(np.mean(by_fold))
    return {
        "lambda": fit.penalty,
        "variables": fit.variables,
        "historical_events": history.events.sum(),
        "events_per_variable": history.events.sum() / fit.variables,
        "c_apparent": apparent,
        "c_apparent_lower": lower,
        "c_apparent_upper": upper,
        "c_cross_validated": held_out,
        "optimism": apparent - held_out,
    }
