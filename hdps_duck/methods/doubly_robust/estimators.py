"""`adjustment: aipw`, `tmle` and `dml`, and the steps that every doubly robust estimator shares.

Each fits a propensity model and an outcome model, and takes the mean of the efficient influence function.
They differ in what they do to the two models in between, which is the method `refine`.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hdps_duck.covariates.outcome_blind import is_outcome_aware
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment, Fit, Heterogeneity, Propensity
from hdps_duck.methods.doubly_robust.nuisance import Nuisance, cross_fit, fit_on_everybody, logistic_scores
from hdps_duck.methods.doubly_robust.outcome_model import EDGE, Predictions, exits, out_of_reach
from hdps_duck.methods.effects import AdjustedPatients, unanswered
from hdps_duck.methods.learners.collaborative_choice import bound_text, fluctuate, score_bound
from hdps_duck.methods.learners.learner import is_flexible, make_learner
from hdps_duck.methods.learners.outcome_lasso import Response
from hdps_duck.methods.method import Method, adjust
from hdps_duck.methods.propensity import checked_design
from hdps_duck.methods.weighting import arm_weights
from hdps_duck.numerics.arrays import Bools, Floats, own_arm
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import Effect, Mean, contrast, is_ratio, sandwich
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.penalised import families
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import PRIMARY


@dataclass(frozen=True)
class Estimation:
    """The fitted models of one analysis, which give any measure among any of its patients."""

    sample: Sample
    settings: Analysis
    nuisance: Nuisance
    variance_score: Floats  # the score whose influence function gives the variance
    kept: Bools  # the patients who were not trimmed

    @property
    def bound(self) -> float:
        return score_bound(self.settings, int(self.kept.sum()))

    def effect(self, wanted: Effect, rows: Bools) -> Effect:
        """One measure among some patients, or the reason why it has no estimate."""
        try:
            comparator, exposed = self._means(wanted, rows)
            if is_ratio(wanted.measure) and not (0 < comparator.value < 1 and 0 < exposed.value < 1):
                raise NotEstimable("an arm's estimated risk is outside 0 to 1. Use `adjustment: tmle`")
            variance = partial(
                sandwich, clusters=None if self.sample.cluster is None else self.sample.cluster[rows]
            )
            return replace(
                contrast(wanted.measure, exposed, comparator, variance), horizon_days=wanted.horizon_days
            )
        except NotEstimable as reason:
            return replace(wanted, status=str(reason))

    def _means(self, wanted: Effect, rows: Bools) -> list[Mean]:
        """A targeted model needs no augmentation, so the formula of AIPW gives its means too."""
        treated, outcome = self.sample.treated[rows], self.sample.outcome.take(rows)
        model = next(each for each in self.nuisance.models if each.horizon == wanted.horizon_days).take(rows)
        if model.horizon is not None:
            outcome = replace(outcome, values=exits(outcome, model.horizon)[1]["outcome"].astype(float))
        AdjustedPatients.of(outcome, treated, None).refuse_empty_cells(wanted.measure)
        for score in self.nuisance.targets:
            model = target(model, score[rows], treated, self.settings.estimand, self.bound)
        means, spreads = (
            aipw(model, score[rows], treated, self.settings.estimand, self.bound)
            for score in (self.nuisance.propensity.score, self.variance_score)
        )
        return [Mean(mean.value, spread.influence) for mean, spread in zip(means, spreads, strict=True)]


class DoublyRobust(Method):
    """Augmented inverse probability weighting, which the other estimators extend."""

    title = "augmented inverse probability weighting"
    reads: ClassVar[tuple[str, ...]] = ("outcome_model", "cross_fit", "score_bound")
    allows_clusters = True
    survival_text = "Time-to-event outcomes were compared by their risks."
    always_cross_fits: ClassVar[bool] = False
    chooses_own_score: ClassVar[bool] = False  # whether `refine` supplies the score, by reading the outcome

    def refine(self, nuisance: Nuisance, sample: Sample, design: Design, settings: Analysis) -> Nuisance:
        """What the estimator does to the two fitted models before it estimates from them."""
        return nuisance

    def heterogeneity(self, estimation: Estimation) -> Heterogeneity | None:
        return None

    def fit(self, sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Fit:
        design, knots = checked_design(sample, covariates, settings)
        AdjustedPatients.of(sample.outcome, sample.treated, None, sample.cluster).refuse_empty_cells(
            "risk_difference"
        )
        refusals = _refusals(sample, settings)
        horizons = [day for day in settings.horizons if day not in refusals]
        with_score = not self.chooses_own_score
        with threadpool_limits(1):
            if self.is_cross_fitted(settings):
                nuisance = cross_fit(sample, design, knots, horizons, settings, with_score=with_score)
            else:
                nuisance = fit_on_everybody(sample, design, horizons, settings, with_score=with_score)
            nuisance = self.refine(nuisance, sample, design, settings)
            variance_score = self._variance_score(design, sample.treated, nuisance.propensity, settings)

        propensity = replace(nuisance.propensity, knots=knots)
        adjustment = adjust(propensity.score, sample.treated, settings)
        estimation = Estimation(sample, settings, nuisance, variance_score, adjustment.weights > 0)
        effects = tuple(
            replace(wanted, status=refusals[wanted.horizon_days])
            if wanted.horizon_days in refusals
            else estimation.effect(wanted, estimation.kept)
            for wanted in unanswered(sample.outcome, settings, "")
        )
        if settings.estimand != "overlap":  # overlap weights are at most 1, and need no bound
            propensity = replace(propensity, tuning={**propensity.tuning, "score bound": estimation.bound})
        fit = Fit(PRIMARY, settings, covariates, None, adjustment, effects, self.heterogeneity(estimation))
        return fit.with_score(propensity)

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        """The weights inside the estimator, by which its balance and overlap are judged."""
        bounded, unbounded = (
            own_arm(arm_weights(score, settings.estimand, bound), treated)
            for bound in (score_bound(settings, len(score)), 1e-15)
        )
        return Adjustment(bounded, untruncated=unbounded if (bounded != unbounded).any() else None)

    def is_cross_fitted(self, settings: Analysis) -> bool:
        flexible = is_flexible(settings.propensity) or is_flexible(settings.outcome_model)
        return flexible or settings.cross_fit or self.always_cross_fits

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        sentences = [
            f"The outcome was modelled by {make_learner(settings.outcome_model, settings).phrase()}."
        ]
        if censored:
            sentences.append("The same learner modelled the hazards of censoring and of any competing event.")
        if self.is_cross_fitted(settings):
            folds = settings.folds
            sentences.append(f"Models were cross-fitted in {folds} folds, with selection repeated in each.")
            if not self.chooses_own_score:
                sentences.append("The out-of-fold score was recalibrated by logistic regression.")
        if settings.estimand != "overlap":
            sentences.append(f"The probability of each arm was bounded below at {bound_text(settings)}.")
        return " ".join([*sentences, "95% intervals came from the influence function."])

    def _variance_score(
        self, design: Design, treated: Bools, propensity: Propensity, settings: Analysis
    ) -> Floats:
        """The influence function of a score that read the outcome misses the error of what it left out.

        The variance is then taken under a score on all the covariates, or as many as the smaller arm bears.
        """
        if not (self.chooses_own_score or is_outcome_aware(settings.propensity)):
            return propensity.score
        flags = np.arange(design.flags.shape[1]) < min(min(treated.sum(), (~treated).sum()) // 5, 1000)
        flags |= False if propensity.used is None else propensity.used
        return logistic_scores(design.with_flags(flags), treated)[:, 0]


class TargetedLikelihood(DoublyRobust):
    """The outcome model is first moved along the weights, until it needs no augmentation."""

    title = "targeted maximum likelihood estimation"

    def refine(self, nuisance: Nuisance, sample: Sample, design: Design, settings: Analysis) -> Nuisance:
        return replace(nuisance, targets=[nuisance.propensity.score])


class DoubleMachineLearning(DoublyRobust):
    title = "double machine learning"
    always_cross_fits = True


AIPW, TMLE, DML = DoublyRobust(), TargetedLikelihood(), DoubleMachineLearning()


def aipw(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> list[Mean]:
    """The comparator's mean and then the target's, from the efficient influence function.

    For the overlap population their difference is the partialling-out estimate of double machine learning.
    """
    populations = {"ate": np.ones(len(score)), "att": treated * 1.0, "overlap": (treated - score) ** 2}
    population = populations[estimand]
    weights = arm_weights(score, estimand, bound) * [~treated, treated]
    terms = (population * model.expected + weights * (model.response - model.expected)) / population.sum()
    return [Mean(float(arm.sum()), arm - arm.sum() * population / population.sum()) for arm in terms]


def target(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> Predictions:
    """The targeting step of TMLE: a logistic regression in each arm, with the weight as its one covariate.

    A continuous outcome is first scaled to lie between 0 and 1.
    """
    low, width = (0.0, 1.0) if model.is_risk else (model.response.min(), np.ptp(model.response) or 1.0)
    response = Response("binomial", (model.response - low) / width, np.ones(len(score)))
    linear, clever = logit((model.expected - low) / width, EDGE), arm_weights(score, estimand, bound)
    everybody = np.ones(len(score), bool)
    slopes = fluctuate(response, own_arm(linear, treated), own_arm(clever, treated), treated, everybody)
    return replace(model, expected=low + width * families.mean("binomial", linear + slopes[:, None] * clever))


def _refusals(sample: Sample, settings: Analysis) -> dict[float | None, str]:
    """Why a censored outcome has no estimate at some horizons, and under None why it has no hazard ratio."""
    if sample.outcome.kind != "survival":
        return {}
    no_ratio = f"{settings.adjustment} gives risks at `horizons`, not a hazard ratio"
    if not settings.horizons:
        raise NotEstimable(f"{no_ratio}. Set one, such as `horizons: 365`")
    reasons = {day: out_of_reach(sample.outcome, sample.treated, day) for day in settings.horizons}
    refusals = {day: reason for day, reason in reasons.items() if reason}
    if len(refusals) == len(settings.horizons):
        raise NotEstimable(refusals[settings.horizons[0]])
    return {None: no_ratio} | refusals
