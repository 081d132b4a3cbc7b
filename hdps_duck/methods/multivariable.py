"""`adjustment: multivariable`: the outcome on treatment and the covariates themselves, with no score.

lifelines fits the Cox model, and statsmodels the logistic and the linear one.
"""

import warnings
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.methods.effects import AdjustedPatients, unanswered
from hdps_duck.methods.method import COX_TEXT, Method
from hdps_duck.methods.propensity import checked_design
from hdps_duck.methods.regression import fit_glm, standardised
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.cox import cox_at
from hdps_duck.numerics.intervals import Effect, contrast, sandwich, wald
from hdps_duck.numerics.logistic import independent_columns
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import LOGISTIC, Analysis
from hdps_duck.study.study import PRIMARY

MOST_CELLS = 150_000_000  # both libraries hold the design dense, and copy it several times
NO_RISKS = "multivariable adjustment gives a hazard ratio, and no risks. Use `adjustment: weighting`"


class Multivariable(Method):
    """As a sensitivity analysis it is the conventional model, with the predefined covariates alone."""

    title = "multivariable regression"
    estimands = ("ate",)
    reads = ("bootstrap", "stratify_by")
    requires: ClassVar[dict[str, Any]] = {
        "k": 0,
        "trim": None,
        "trim_at": None,
        "propensity": LOGISTIC,
        "balance_on": "propensity",
    }
    allows_clusters = True
    has_score = False
    survival_text = COX_TEXT

    def fit(self, sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Fit:
        design, _ = checked_design(sample, covariates, settings)
        if len(sample) * len(design.names) > MOST_CELLS:
            raise NotEstimable(
                f"too many covariates for a multivariable model: it has {len(design.names)}. Lower `k`"
            )
        columns = np.hstack([design.predefined, design.flags.toarray()])
        wanted = unanswered(sample.outcome, settings, NO_RISKS)
        if sample.outcome.kind == "survival":
            effects = (_hazard_ratio(sample, columns, sample.groups(settings.stratify_by)), *wanted[1:])
        else:
            effects = _untimed_effects(sample, columns, wanted)
        return Fit(PRIMARY, settings, covariates, effects=effects)

    def problem_with(self, settings: Analysis) -> str | None:
        if settings.trim or settings.propensity != LOGISTIC:
            return "`adjustment: multivariable` has no propensity score. Remove `trim` and `propensity`."
        return None

    def equal_weights(self, settings: Analysis) -> tuple[bool, bool]:
        return False, False

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        return (
            "95% intervals came from the model, except that risks were standardised to all patients and "
            "compared with a robust variance."
        )


MULTIVARIABLE = Multivariable()


def _hazard_ratio(sample: Sample, columns: Floats, strata: Ints | None) -> Effect:
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    time, event = cast(Floats, sample.outcome.time), sample.outcome.values == 1
    kept = _informative_patients(columns, event)
    outcome, treated = sample.outcome.take(kept), sample.treated[kept]
    patients = AdjustedPatients.of(
        outcome, treated, None, None if sample.cluster is None else sample.cluster[kept]
    )
    patients.refuse_empty_cells("hazard_ratio")
    time, event, strata = time[kept], event[kept], None if strata is None else strata[kept]
    x = _with_treatment(treated, columns[kept], strata)
    _refuse_too_few_events(int(event.sum()), x)
    frame = pd.DataFrame(x).add_prefix("x").assign(time=time, event=event)
    frame = frame if strata is None else frame.assign(stratum=strata)
    try:
        with warnings.catch_warnings(action="ignore"):  # what they warn of becomes a status here
            model = CoxPHFitter(strata=None if strata is None else ["stratum"])
            model.fit(
                frame,
                "time",
                "event",
                fit_options={"precision": 1e-10, "r_precision": 0, "step_size": 1.0, "max_steps": 60},
            )
    except (ConvergenceError, np.linalg.LinAlgError):
        raise NotEstimable("no convergence of the outcome model") from None
    # lifelines' robust variance ignores ties and is slow, so that and the test of convergence are ours.
    fit = cox_at(model.params_.to_numpy(), time, event, x, strata)
    if not fit.has_converged():
        raise NotEstimable("no convergence of the outcome model")
    variance = (
        model.variance_matrix_.iloc[0, 0]
        if patients.cluster is None
        else patients.robust_variance(fit.influence())
    )
    return wald("hazard_ratio", fit.log_hazard_ratio, variance)


def _untimed_effects(sample: Sample, columns: Floats, wanted: tuple[Effect, ...]) -> tuple[Effect, ...]:
    values, is_binary = sample.outcome.values, sample.outcome.kind == "binary"
    AdjustedPatients.of(sample.outcome, sample.treated, None, sample.cluster).refuse_empty_cells(
        wanted[-1].measure
    )
    x = np.column_stack([np.ones(len(sample)), _with_treatment(sample.treated, columns, None)])
    _refuse_too_few_events(
        int(min(values.sum(), len(values) - values.sum())) if is_binary else len(values) - 1, x[:, 1:]
    )
    coefficients, influence, own_variance = fit_glm(x, values, logistic=is_binary)
    robust = partial(sandwich, clusters=sample.cluster)
    conditional = wald(
        wanted[-1].measure,
        coefficients[1],
        own_variance if sample.cluster is None else robust(influence[:, 1]),
    )
    if not is_binary:
        return (conditional,)
    target, comparator = (standardised(x, arm, coefficients, influence, np.ones(len(x))) for arm in (1, 0))
    return (*(contrast(each.measure, target, comparator, robust) for each in wanted[:-1]), conditional)


def _informative_patients(columns: Floats, event: Bools) -> Bools:
    """All but those with a trait, or without one, among whom nobody has the event.

    The likelihood is greatest where their hazard is 0, so the estimate is that of the others. lifelines would
    chase the trait's infinite coefficient, and fail.
    """
    kept = np.ones(len(event), bool)
    for column in columns.T if event.any() else ():
        among_events = column[event]
        if among_events.min() == among_events.max() and among_events[0] in (column.min(), column.max()):
            kept &= column == among_events[0]
    return kept


def _with_treatment(treated: Bools, columns: Floats, strata: Ints | None) -> Floats:
    """Treatment, then the standardised columns that are no combination of earlier ones or of strata."""
    x = pd.DataFrame(np.column_stack([columns, treated]))
    spread = x.std().to_numpy()
    centred = (x - (x.mean() if strata is None else x.groupby(strata).transform("mean"))).to_numpy()
    centred = np.where(centred.std(axis=0) > 1e-9 * spread, centred / np.where(spread > 0, spread, np.inf), 0)
    kept = independent_columns(centred.T @ centred)
    if not kept[-1]:
        raise NotEstimable("the covariates tell the arms apart exactly")
    return np.column_stack([treated, centred[:, :-1][:, kept[:-1]]])


def _refuse_too_few_events(events: int, x: Floats) -> None:
    if events <= x.shape[1]:
        raise NotEstimable(
            "the outcome model has as many terms as there are events. Use fewer covariates, or a score"
        )
