"""The interface of a value of `adjustment`. To add one, subclass a class here and register an instance.

Most methods turn a score into weights, matched sets or strata. Such a method is a `ScoreMethod`, and needs
only a `title` and an `adjust`. Any other is a `Method`, and writes the whole of `fit`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment, Fit, Propensity
from hdps_duck.methods.effects import estimate, unanswered
from hdps_duck.methods.propensity import score_sample
from hdps_duck.methods.trimming import survives_trimming
from hdps_duck.numerics.arrays import Bools, Floats, Ints, crossed
from hdps_duck.registry import METHODS, on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.study.analysis import MATCHED_SET, Analysis
from hdps_duck.study.study import PRIMARY

# How a methods section names the score under each value of `balance_on`.
SCORE_NAMES = {
    "propensity": "propensity score",
    "risk": "disease risk score",
    "both": "propensity and risk scores",
}
COX_TEXT = "Hazard ratios came from Cox regression with Efron's handling of ties."
# What every method reads that leaves its effects to the usual outcome models.
OUTCOME_MODEL_SETTINGS = ("bootstrap", "stratify_by", "censoring_weights")

_with_censoring_weights = on_first_use("hdps_duck.methods.censoring:with_censoring_weights")


class Method(ABC):
    """A way to estimate the effects in a sample, given its selected covariates."""

    title: str  # what follows "adjusted by" in the report
    estimands: ClassVar[tuple[str, ...]] = ("ate", "att", "overlap")  # the first is the default
    # Which of METHOD_SETTINGS and MODEL_SETTINGS it reads; the others are refused. With `bootstrap` among
    # them, the pipeline resamples the method.
    reads: ClassVar[tuple[str, ...]] = ()
    requires: ClassVar[Mapping[str, Any]] = {}  # a sensitivity analysis that turns to it gets these settings
    balances_on: ClassVar[tuple[str, ...]] = ("propensity",)  # the values of `balance_on` that it takes
    allows_clusters: ClassVar[bool] = False  # whether its variances honour `Sample.cluster`
    has_score: ClassVar[bool] = True  # False for a method that adjusts for the covariates themselves
    survival_text: ClassVar[str] = ""  # a sentence on how it compares time-to-event outcomes

    @abstractmethod
    def fit(self, sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Fit:
        """Adjust for the predefined covariates and these rows of the ranking. May raise NotEstimable.

        The pipeline gives the fit its name. The predefined analysis comes with no rows and with `k: 0`, which
        tells a method that repeats the selection in folds that there is none to repeat.
        """

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        """The weights, matched sets or strata that a score gives, after any trimming."""
        raise InputError(f"adjustment: {settings.adjustment} has no step that gives weights. Call `analyse`.")

    def adjust_within(self, score: Floats, treated: Bools, groups: Ints, settings: Analysis) -> Adjustment:
        """The same among patients of one group, which a method with `exact` in `reads` must give."""
        raise NotImplementedError

    def adjust_by_model(self, propensity: Propensity, sample: Sample, settings: Analysis) -> Adjustment:
        """Trim and adjust by a fitted model. A method that needs more of it than the score extends this."""
        return adjust(propensity.score, sample.treated, settings, sample.groups(settings.exact))

    @property
    def estimates_from_adjustment(self) -> bool:
        """Whether `estimate` gives this method's effects from its adjustment, without the covariates."""
        return False

    def problem_with(self, settings: Analysis) -> str | None:
        """Why the method refuses settings that are otherwise valid, with the remedy."""
        return None

    def is_cross_fitted(self, settings: Analysis) -> bool:
        return False

    def equal_weights(self, settings: Analysis) -> tuple[bool, bool]:
        """Whether all the patients who are kept have one weight: in the target arm, and in the comparator.

        The risk of such an arm is a ratio of two counts, so disclosure control must guard it as one.
        """
        return settings.estimand == "att", False

    def phrase(self, settings: Analysis) -> str:
        """What follows "adjusted by", where that depends on the settings."""
        return self.title

    def score_phrase(self, settings: Analysis) -> str | None:
        """What follows "The propensity score was estimated by", if the learner's own words do not fit."""
        return None

    def sentences(self, settings: Analysis) -> list[str]:
        """Any further sentences of the methods section on how it adjusted."""
        return []

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        """The sentences on where its intervals come from, when there is no bootstrap."""
        return ""


class ScoreMethod(Method):
    """A method that fits a score, adjusts by it, and leaves the effects to the usual outcome models."""

    reads: ClassVar[tuple[str, ...]] = OUTCOME_MODEL_SETTINGS
    allows_clusters = True
    survival_text = COX_TEXT

    @abstractmethod
    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        """The weights, matched sets or strata that a score gives, after any trimming."""

    def adjust_jointly(
        self, propensity: Floats, risk: Floats, treated: Bools, groups: Ints | None, settings: Analysis
    ) -> Adjustment:
        """The adjustment by two scores, which a method with "both" in `balances_on` must give."""
        raise NotImplementedError

    def fit(self, sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Fit:
        """A fit that stops early keeps what it has, so that the diagnostics can show why it stopped."""
        fit = Fit(PRIMARY, settings, covariates)
        try:
            if settings.balance_on != "risk":
                fit = fit.with_score(score_sample(sample, covariates, settings))
            fit = replace(fit, adjustment=(adjustment := self._adjustment(sample, fit.propensity, settings)))
            fit = replace(fit, adjustment=for_follow_up(adjustment, sample, settings))
            effects = estimate(sample.outcome, sample.treated, fit.adjustment, settings, sample.cluster)
        except NotEstimable as reason:
            effects = unanswered(sample.outcome, settings, str(reason))
        return replace(fit, effects=effects)

    def _adjustment(self, sample: Sample, propensity: Propensity | None, settings: Analysis) -> Adjustment:
        if propensity and settings.balance_on == "propensity":
            return self.adjust_by_model(propensity, sample, settings)
        risk, groups = _risk_score(sample), sample.groups(settings.exact)
        if propensity is None:
            return adjust(risk, sample.treated, settings, groups)
        return self.adjust_jointly(propensity.score, risk, sample.treated, groups, settings)

    @property
    def estimates_from_adjustment(self) -> bool:
        """A subclass with a `fit` of its own may find its effects in another way, so it is not assumed to."""
        return type(self).fit is ScoreMethod.fit

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        return "95% intervals used a robust (sandwich) variance."


@remembered
def adjust(score: Floats, treated: Bools, settings: Analysis, groups: Ints | None = None) -> Adjustment:
    """Trim, and adjust by the method that the settings name, within any exact `groups`.

    Raises NotEstimable if that empties an arm.
    """
    _require_both_arms(treated, "an arm has no patients")
    method = METHODS[settings.adjustment]

    def among(rows: Bools | slice) -> Adjustment:
        if groups is None:
            return method.adjust(score[rows], treated[rows], settings)
        return method.adjust_within(score[rows], treated[rows], groups[rows], settings)

    if settings.trim is None:
        adjustment = among(slice(None))
    else:
        kept = survives_trimming(score, treated, settings.trim, settings.trim_at)
        _require_both_arms(treated[kept], "trimming leaves an arm empty. Lower `trim_at`")
        adjustment = among(kept).among(kept, f"Trimmed ({settings.trim})")
    _require_both_arms(treated[adjustment.weights > 0], "no patient has a counterpart in the other arm")
    return adjustment


def for_follow_up(adjustment: Adjustment, sample: Sample, settings: Analysis) -> Adjustment:
    """The adjustment with what only a timed outcome can use: baseline hazards and censoring weights."""
    if sample.outcome.kind != "survival":
        return adjustment
    if settings.stratify_by:
        baselines = sample.groups([name for name in settings.stratify_by if name != MATCHED_SET])
        sets = adjustment.matched_sets if MATCHED_SET in settings.stratify_by else None
        baselines = crossed(baselines, None if sets is None else sets + 1)
        adjustment = replace(adjustment, baselines=baselines, is_conditional=sets is not None)
    if settings.censoring_weights is True:
        return _with_censoring_weights(adjustment, sample, settings)
    return adjustment


def _require_both_arms(treated: Bools, otherwise: str) -> None:
    if treated.all() or not treated.any():
        raise NotEstimable(otherwise)


def _risk_score(sample: Sample) -> Floats:
    if RISK_SCORE not in sample.patients:
        raise NotEstimable("this outcome has no disease risk score; for an event, risk_models says why")
    return sample.patients[RISK_SCORE].to_numpy()
