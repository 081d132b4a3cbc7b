"""Percentile intervals for one analysis, from resamples of its patients, clusters or matched sets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment, Fit
from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import adjust
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.numerics.arrays import Ints, crossed
from hdps_duck.numerics.intervals import Effect, linear_scale, percentile_interval
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.pipeline.analysis import rerun
from hdps_duck.progress import stage
from hdps_duck.registry import METHODS
from hdps_duck.sample import Sample

Replicate = Callable[[np.random.Generator], tuple[Effect, ...]]

MAX_FAILED = 0.025  # more than this could fill a whole tail of the interval


def bootstrapped(sample: Sample, fit: Fit) -> Fit:
    """The fit with percentile intervals, if its settings ask for them."""
    count = fit.settings.bootstrap
    if not count or all(effect.status != "ok" for effect in fit.effects):
        return fit
    # No resample's score is ever wanted again, and so many would push out the scores that are.
    with stage("Bootstrap", f"{sample.target}, {sample.outcome.name}, {fit.name}"), shared_scores(False):
        replicate, replicates = _replicate_of(sample, fit), []
        for random in np.random.default_rng(fit.settings.seed).spawn(count):
            try:
                replicates.append(replicate(random))
            except NotEstimable as reason:
                replicates.append(tuple(effect.emptied(str(reason)) for effect in fit.effects))
    effects = (bootstrap_interval(effect, effect.counterparts(replicates)) for effect in fit.effects)
    return replace(fit, effects=tuple(effects))


def _replicate_of(sample: Sample, fit: Fit) -> Replicate:
    """The cheapest way to repeat on one resample what this analysis estimated."""

    draw = partial(_resampled_rows, sample)

    def effects(rows: Ints, adjustment: Adjustment | None) -> tuple[Effect, ...]:
        return estimate(sample.outcome.take(rows), sample.treated[rows], adjustment, fit.settings)

    def whole_analysis(random: np.random.Generator) -> tuple[Effect, ...]:
        _, (again,) = rerun(sample, [fit], rows=draw(random), bootstrap=False)
        return again.effects

    if fit.role == "crude":
        return lambda random: effects(draw(random), None)
    if (used := fit.adjustment) is None or not METHODS[fit.settings.adjustment].estimates_from_adjustment:
        return whole_analysis
    if (sets := used.matched_sets) is not None:

        def matched(random: np.random.Generator) -> tuple[Effect, ...]:
            if sample.cluster is not None:
                raise NotEstimable("matched sets and clusters cannot both be resampled")
            # Matching a resample again would pair copies with copies, which misjudges the variance.
            rows, numbers = resample_sets(sets, random)
            drawn = replace(used.take(rows), matched_sets=numbers)
            if drawn.is_conditional:  # a set that is drawn twice is two strata
                drawn = replace(drawn, baselines=crossed(drawn.baselines, numbers))
            return effects(rows, drawn)

        return matched
    if refit := _logistic_refit(sample, fit):
        return lambda random: effects(rows := draw(random), refit(rows))
    return whole_analysis


def _resampled_rows(sample: Sample, random: np.random.Generator) -> Ints:
    if sample.cluster is None:
        return random.integers(len(sample), size=len(sample))
    return resample_sets(np.unique(sample.cluster, return_inverse=True)[1], random)[0]


def _logistic_refit(sample: Sample, fit: Fit) -> Callable[[Ints], Adjustment] | None:
    """A plain logistic score is refitted quickly: on the distinct rows, starting from its coefficients."""
    if fit.propensity is None or fit.propensity.design is None or fit.settings.balance_on != "propensity":
        return None
    if fit.settings.grouping_columns or fit.settings.censoring_weights is True:
        return None
    design, known = fit.propensity.design(), fit.propensity.coefficients
    start = np.array([known.get(name, 0.0) for name in design.names])

    def refit(rows: Ints) -> Adjustment:
        copies = np.bincount(rows, minlength=len(sample)).astype(np.float64)
        score = fit_logistic(design, sample.treated, copies, start).fitted
        return adjust(score[rows], sample.treated[rows], fit.settings)

    return refit


def resample_sets(sets: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw whole matched sets or clusters with replacement. Returns the rows, and each one's new set."""
    rows = np.flatnonzero(sets >= 0)
    rows = rows[np.argsort(sets[rows], kind="stable")]
    _, starts, sizes = np.unique(sets[rows], return_index=True, return_counts=True)
    drawn = random.integers(len(sizes), size=len(sizes))
    numbers = np.repeat(np.arange(len(drawn)), sizes[drawn])
    offsets = starts[drawn] - (np.cumsum(sizes[drawn]) - sizes[drawn])
    return rows[offsets[numbers] + np.arange(len(numbers))], numbers


def bootstrap_interval(effect: Effect, replicates: Sequence[Effect]) -> Effect:
    """The same estimate with a percentile interval, or none if too many replicates have no answer."""
    if effect.status != "ok":
        return effect
    failed = [replicate.status for replicate in replicates if replicate.status != "ok"]
    if len(failed) > MAX_FAILED * len(replicates):
        status = f"too many bootstrap resamples have no estimate ({failed[0]}). Remove `bootstrap`"
        return effect.emptied(status)
    values = [linear_scale(replicate) for replicate in replicates if replicate.status == "ok"]
    return percentile_interval(effect, np.array(values))
