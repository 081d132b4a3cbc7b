"""Step 6: the propensity score of a sample, from its predefined covariates and some empirical ones."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.covariates.outcome_blind import (
    is_outcome_aware,
    shares_model,
    shares_selection,
    takes_all_in_any_order,
)
from hdps_duck.covariates.ranking_table import identities
from hdps_duck.covariates.selection import build_design, covariate_names, refuse_leaks
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Propensity
from hdps_duck.methods.sharing import fit_once
from hdps_duck.numerics.arrays import Bools, Floats, Ints, digest
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.numerics.splines import Knots, choose_knots, with_splines
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import LOGISTIC, Analysis, PropensitySettings

SMALLER_MODEL = "Use `k: auto` or a smaller `k`, at most a third of the smaller arm, or add a `risk_score`"
BYTES_PER_COLUMN = 300  # about what a remembered model holds for a column: its name and its coefficient

_digest_once = remembered(digest)
_fit_learner = on_first_use("hdps_duck.methods.learners.learner:fit_learner")


def score_sample(sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Propensity:
    """The propensity model on the predefined covariates and the given rows of a ranking.

    One that reads no outcome is fitted to the whole comparison, so that all its outcomes share it.
    """
    if not (shares_model(settings) if covariates.empty else shares_selection(settings)):
        return _own_score(sample, covariates, settings)
    order = np.arange(len(covariates))
    if takes_all_in_any_order(settings):  # each outcome ranks them differently, and the model must be one
        order = np.array(sorted(order, key=identities(covariates).__getitem__), int)
    whole = sample.whole or sample
    shared = _own_score(whole, covariates.take(order), settings)
    if shared.used is not None:
        shared = replace(shared, used=shared.used[np.argsort(order)])
    if whole is sample:
        return shared
    return replace(shared, score=_scores_of(sample.entries, whole.entries, shared.score), design=None)


@remembered
def _scores_of(entries: Ints, all_entries: Ints, scores: Floats) -> Floats:
    return scores[np.searchsorted(all_entries, entries)]


def _own_score(sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Propensity:
    knots_key = cache(partial(_knots_key, sample, settings))  # two keys need it, and it reads every number

    def fit() -> Propensity:
        design, knots = checked_design(sample, covariates, settings, knots_key)
        return replace(fit_propensity(design, sample.treated, settings, sample.outcome), knots=knots)

    # `fit_propensity` shares among samples. This also spares the analyses of one sample building its design.
    propensity = fit_once(lambda: (knots_key(), _selection_key(sample, covariates, settings)), fit, size=0)
    if settings.propensity != LOGISTIC:
        return propensity
    return replace(propensity, design=partial(design_with_splines, sample, covariates, propensity.knots))


def checked_design(
    sample: Sample,
    covariates: pd.DataFrame,
    settings: Analysis,
    knots_key: Callable[[], Hashable] | None = None,
) -> tuple[Design, Knots]:
    """The columns of a model and the knots of its splines. Raises NotEstimable if treatment leaks in."""
    knots = fit_once(
        knots_key or partial(_knots_key, sample, settings),
        partial(choose_knots, sample.predefined, sample.treated, settings.numeric_terms),
        size=BYTES_PER_COLUMN * len(sample.predefined.columns),
    )
    design = design_with_splines(sample, covariates, knots)
    refuse_leaks(design, sample.treated, settings.max_correlation)
    return design, knots


def design_with_splines(sample: Sample, covariates: pd.DataFrame, knots: Knots) -> Design:
    return with_splines(build_design(sample, covariates), sample.predefined, knots)


def fit_propensity(
    design: Design, treated: Bools, settings: Analysis, outcome: Outcome | None = None
) -> Propensity:
    """The model of treatment that the settings name. Inside `shared_scores`, each is fitted only once."""
    if settings.propensity == LOGISTIC:
        fit, outcome = partial(_fit_logistic, design, treated, settings), None
    else:
        # A learner that is not declared to read the outcome never gets it, so it can be left out of the key.
        outcome = outcome if is_outcome_aware(settings.propensity) else None
        fit = partial(_fit_learner, design, treated, settings, outcome)
    size = 8 * len(treated) + BYTES_PER_COLUMN * len(design.names)
    return fit_once(partial(_score_key, design, treated, settings, outcome), fit, size)


def _fit_logistic(design: Design, treated: Bools, settings: Analysis) -> Propensity:
    smaller_arm = min(treated.sum(), (~treated).sum())
    remedy = SMALLER_MODEL if design.flags.shape[1] else "Use fewer predefined covariates"
    if settings.numeric_terms == "spline":
        remedy += ". `numeric_terms: auto` also needs fewer columns"
    if len(design.names) >= smaller_arm:
        raise NotEstimable(
            f"too many covariates: the model has {len(design.names)} columns, "
            f"more than the smaller arm can bear. {remedy}"
        )
    try:
        fit = fit_logistic(design, treated)
    except NotEstimable as error:
        raise NotEstimable(f"{error}. {remedy}") from None
    names = np.array(design.names, dtype=object)
    coefficients = dict(zip(names[fit.kept], fit.coefficients[fit.kept].tolist(), strict=True))
    return Propensity(fit.fitted, {"(intercept)": fit.intercept} | coefficients, tuple(names[~fit.kept]))


def _knots_key(sample: Sample, settings: Analysis) -> Hashable:
    """All that the choice of splines depends on."""
    return "knots", settings.numeric_terms, _digests(sample.predefined, sample.treated)


@remembered
def _digests(predefined: pd.DataFrame, treated: Bools) -> Hashable:
    """A category's levels count in their order."""
    columns = [
        (name, tuple(values.cat.categories), digest(values.cat.codes.to_numpy()))
        if isinstance(values.dtype, pd.CategoricalDtype)
        else (name, digest(values.to_numpy(float)))
        for name, values in predefined.items()
    ]
    return digest(treated), *columns


def _selection_key(sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Hashable:
    """What `score_sample` depends on beyond `_knots_key`. One source always gives the same flags."""
    rows = tuple(zip(covariate_names(covariates), covariates["min_count"], strict=True))
    flags = (weakref.ref(sample.candidates.flag_source), rows) if rows else None
    settings_read = _hashable([settings.max_correlation, *score_settings(settings).items()])
    outcome = sample.outcome if is_outcome_aware(settings.propensity) else None
    return "selection", flags, _outcome_key(outcome), settings_read


def _outcome_key(outcome: Outcome | None) -> Hashable:
    return outcome and (outcome.kind, digest(outcome.values, outcome.time, outcome.competing))


def _score_key(design: Design, treated: Bools, settings: Analysis, outcome: Outcome | None) -> Hashable:
    """All that a fitted score depends on: every cell and name of the design, treatment, and the settings."""
    flags = design.flags
    data = _digest_once(design.predefined), digest(treated, flags.indptr, flags.indices, flags.data)
    return "score", design.names, data, _outcome_key(outcome), _hashable([*score_settings(settings).items()])


def score_settings(settings: Analysis) -> dict[str, Any]:
    """The settings on which a score may depend, once its columns are given."""
    if settings.propensity == LOGISTIC:
        return {"propensity": LOGISTIC}
    names = [name for name in PropensitySettings.model_fields if name not in ("outcome_model", "cross_fit")]
    if settings.penalty == "balance" or is_outcome_aware(settings.propensity):
        names.append("estimand")  # these models are tuned on the estimand's weights
    return {name: getattr(settings, name) for name in names}


def _hashable(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return value if isinstance(value, str | int | float) else _SameObject(id(value), value)


@dataclass(frozen=True)
class _SameObject:
    """An estimator from Python in a key. Holding on to it keeps its id from passing to another object."""

    identity: int
    held: Any = field(compare=False)
