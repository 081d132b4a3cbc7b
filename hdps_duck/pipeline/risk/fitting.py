"""Every risk model of one outcome, fitted in the historical cohort alone."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hdps_duck.arrays import Ints
from hdps_duck.diagnostics.prediction import c_statistic
from hdps_duck.diagnostics.risk_scores import c_statistic_interval
from hdps_duck.errors import NotEstimable
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.scores.design import encode
from hdps_duck.scores.folds import make_folds
from hdps_duck.scores.risk.score import RiskScore
from hdps_duck.scores.risk.training import History, RiskFit, fit_risk_model
from hdps_duck.study.risk_score import RiskModel, RiskScoreSettings
from hdps_duck.warehouse.risk_codes import rank_codes
from hdps_duck.warehouse.warehouse import Warehouse


@dataclass(frozen=True)
class FittedModel:
    """A model's score, unless it has none, and its figures in the historical cohort."""

    model: RiskModel
    score: RiskScore | None
    figures: dict[str, float | None]
    status: str


@dataclass(frozen=True)
class OutcomeScores:
    """The models of one outcome by name, and what the historical cohort says of them."""

    models: dict[str, FittedModel]
    past: Sample | None = None  # only its patients and outcome: its warehouse is closed
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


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
