"""How well each risk model carries over to one concurrent sample, and how much confounding it removes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment, Fit
from hdps_duck.methods.effects import estimate
from hdps_duck.methods.strata import common_odds_ratio, quantile_strata, stratify
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.logistic import expit, logit
from hdps_duck.numerics.prediction import CalibrationGroups, calibration_groups
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.risk_scores.score import FittedModel
from hdps_duck.topics.risk_scores.training import c_statistic_interval

DECILES = 10
_STRATIFIED = Analysis(adjustment="strata")
_INTERVAL = ("", "_lower", "_upper")

DRY_RUNS = 200


def performance_tables(
    sample: Sample, fits: Sequence[Fit], models: Mapping[str, FittedModel], chosen: str
) -> dict[str, pd.DataFrame]:
    """`risk_models`, a row for each model, and `risk_calibration`, a row for each model, arm and decile."""
    draws = _draws(sample, fits)
    crude = _effects(sample, None, "crude_") | _dry_run(sample, np.zeros(len(sample)), draws, "crude_")
    rows, calibration = [], []
    for label, fitted in models.items():
        model, status = fitted.model, fitted.status
        row: dict[str, Any] = {"model": label, "description": model.description, "chosen": label == chosen}
        row |= {"penalty": model.penalty} | fitted.figures
        if fitted.score:
            risk = fitted.score.predict(sample)
            for role in ("comparator", "target"):
                figures, deciles = _in_arm(sample, risk, role, label)
                row |= figures
                calibration.append(deciles)
            try:
                row |= _effects(sample, stratify(quantile_strata(risk, DECILES), sample.treated, _STRATIFIED))
            except NotEstimable as reason:
                status = str(reason)
            row |= _dry_run(sample, risk, draws)
        rows.append(row | crude | {"status": status})
    table = pd.DataFrame(rows)
    tables = {"risk_models": table[[*table.columns.drop("status"), "status"]]}
    return tables | ({"risk_calibration": pd.concat(calibration)} if calibration else {})


def _in_arm(sample: Sample, risk: Floats, role: str, label: str) -> tuple[dict[str, float], pd.DataFrame]:
    """One model's discrimination and calibration in one arm, and its deciles there."""
    rows = sample.treated == (role == "target")
    risk, events = risk[rows], sample.outcome.values[rows] > 0
    groups = calibration_groups(risk, events, DECILES)
    figures = _named(f"c_{role}", c_statistic_interval(risk, events))
    figures[f"hl_{role}"], figures[f"hl_{role}_p"] = hosmer_lemeshow(groups)
    keys = {"model": label, "arm": getattr(sample, role), "group": np.arange(len(groups.patients)) + 1}
    counts = {"patients": groups.patients, "events": groups.observed, "predicted": groups.predicted}
    return figures, pd.DataFrame(keys | counts)


def _effects(sample: Sample, adjustment: Adjustment | None, prefix: str = "") -> dict[str, float]:
    """The odds ratio of any event during follow-up and, where follow-up has times, the hazard ratio."""
    outcomes = {sample.outcome.kind: sample.outcome, "binary": Outcome("", "binary", sample.outcome.values)}
    figures: dict[str, float] = {}
    for outcome in outcomes.values():
        for effect in estimate(outcome, sample.treated, adjustment, _STRATIFIED):
            if effect.measure in ("odds_ratio", "hazard_ratio"):
                figures |= _named(
                    prefix + effect.measure, (effect.estimate, effect.ci_lower, effect.ci_upper)
                )
    return figures


def _draws(sample: Sample, fits: Sequence[Fit]) -> list[Bools]:
    """Sham treatments follow the primary propensity score or, failing that, the predefined one."""
    for role in ("primary", "predefined"):
        for fit in fits:
            if fit.role == role and fit.propensity:
                return pseudo_exposures(fit.propensity.score, sample.treated, fit.settings.seed)
    return []


def _dry_run(sample: Sample, risk: Floats, draws: Sequence[Bools], prefix: str = "") -> dict[str, float]:
    untreated = ~sample.treated
    strata = quantile_strata(risk[untreated], DECILES)
    return _named(f"{prefix}dry_run", dry_run(sample.outcome.values[untreated] > 0, strata, draws))


def _named(name: str, interval: tuple[float, float, float]) -> dict[str, float]:
    return {name + suffix: value for suffix, value in zip(_INTERVAL, interval, strict=True)}


def hosmer_lemeshow(groups: CalibrationGroups) -> tuple[float, float]:
    """The statistic and its p-value. The score was fitted elsewhere, so no degree of freedom is spent."""
    expected = groups.patients * groups.predicted
    statistic = float(np.sum((groups.observed - expected) ** 2 / (expected * (1 - groups.predicted))))
    return statistic, float(chdtrc(len(expected), statistic))


def pseudo_exposures(propensity: Floats, treated: Bools, seed: int) -> list[Bools]:
    """Draws of a sham treatment among the comparator's patients, for Hansen's dry run.

    Their odds of it are proportional to their odds of the real one, and it is as common.
    """
    odds, random = logit(propensity[~treated]), np.random.default_rng(seed)
    shift = brentq(lambda offset: expit(odds + offset).mean() - treated.mean(), -80, 80)
    chance = expit(odds + shift)
    return [random.random(len(odds)) < chance for _ in range(DRY_RUNS)]


def dry_run(events: Bools, strata: Ints, draws: Sequence[Bools]) -> tuple[float, float, float]:
    """The sham treatment's stratified odds ratio, which is 1 without confounding.

    Returns its geometric mean and its 2.5th and 97.5th percentiles over the draws, if all have one.
    """
    with suppress(NotEstimable):
        if draws:
            ratios = np.log([common_odds_ratio(events, draw, strata).estimate for draw in draws])
            mean, lower, upper = np.exp([ratios.mean(), *np.quantile(ratios, [0.025, 0.975])])
            return mean, lower, upper
    return np.nan, np.nan, np.nan
