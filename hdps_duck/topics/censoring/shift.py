"""The check of censoring: how far losses to follow-up change the predicted risk of those who remain.

Each loss moves the mean prognostic score of its arm's risk set, and each new period's censoring weights move
it back. If losses are unrelated to what predicts the outcome, these moves add up to nothing. Averaged over
the times of the events, their sum is about the bias in the log of that arm's hazard. The difference between
the arms is the bias in the log hazard ratio.
"""

import math
from statistics import NormalDist

import numpy as np

from hdps_duck.fit import Fit
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.numerics.arrays import Bools, Floats, sum_by
from hdps_duck.numerics.survival import Timeline
from hdps_duck.tables import FittedSample
from hdps_duck.topics.balance.tables import prognostic_score

SHIFTS = 3  # that of each arm, and their difference


def censoring_shift(fitted: FittedSample, fit: Fit) -> float:
    """The largest of the three shifts, less what chance could explain. NaN if the analysis cannot be checked.

    A method that models the outcome or censoring on the covariates allows for such losses itself.
    """
    sample, outcome = fitted.sample, fitted.sample.outcome
    has_covariates = len(sample.predefined.columns) or fitted.study.has_candidates
    if outcome.time is None or not (fit.rests_on_adjustment and has_covariates and outcome.values.any()):
        return math.nan
    if not (outcome.lost & (outcome.time < outcome.time[outcome.values > 0].max())).any():
        return 0.0
    score = fitted.once(prognostic_score)
    patients = AdjustedPatients.of(outcome, sample.treated, fit.adjustment)
    kept = np.flatnonzero(fit.adjustment.weights > 0) if fit.adjustment else np.arange(len(sample))
    if not (patients.outcome.values.any() and all(arm.any() for arm in patients.arms.values())):
        return math.nan
    contrasts, variances = np.zeros((2, len(sample))), np.zeros(2)
    for place, arm in enumerate(patients.arms.values()):
        contrasts[place, kept], variances[place] = _shift_of_arm(patients, arm, score.values[kept])
    by_chance = -NormalDist().inv_cdf(fitted.study.diagnostics.balance_alpha / 2 / SHIFTS)
    shifts = zip([*contrasts, contrasts[0] - contrasts[1]], [*variances, variances.sum()], strict=True)
    beyond = (
        abs(contrast @ score.values) - by_chance * math.sqrt(variance + score.model_variance(contrast))
        for contrast, variance in shifts
    )
    return max(0.0, *map(float, beyond))


def _shift_of_arm(patients: AdjustedPatients, arm: Bools, score: Floats) -> tuple[Floats, float]:
    """The (n,) contrast whose product with the scores is the arm's shift, and the losses' variance."""
    rows, count = patients.rows, len(arm)
    own = arm[rows.patient]
    patient, end, weight = np.arange(count)[rows.patient][own], rows.end[own], patients.row_weights[own]
    period = np.zeros(len(end), int) if rows.period is None else rows.period[own]
    is_last = np.append(patient[1:] != patient[:-1], True)
    lost = is_last & patients.outcome.lost[patient]

    event_times = np.sort(rows.end[rows.event])

    def share_of_later_events(times: Floats) -> Floats:
        return 1 - np.searchsorted(event_times, times, side="right") / len(event_times)

    timeline, slot = Timeline.of(end, None if rows.period is None else period)
    size = len(timeline)
    at_risk = timeline.from_here_on(sum_by(slot, weight, size))
    leaving = np.bincount(slot, weight * lost, size)
    remaining = timeline.from_here_on(sum_by(slot, np.ones(len(slot)), size))
    has_rest = remaining > np.bincount(slot, lost, size)
    reach = np.divide(
        share_of_later_events(timeline.time), at_risk - leaving, out=np.zeros(size), where=has_rest
    )
    by_row = weight * (timeline.up_to_here(reach * leaving / at_risk)[slot] - lost * reach[slot])
    mean = timeline.from_here_on(sum_by(slot, weight * score[patient], size)) / at_risk
    variance = float(np.square(lost * weight * reach[slot] * (score[patient] - mean[slot])).sum())

    # At the end of a period, those who go on exchange their weights for those of the next.
    going_on = np.flatnonzero(~is_last)
    for sign, spells in ((-1, going_on), (1, going_on + 1)) if len(going_on) else ():
        totals = np.bincount(period[going_on], weight[spells])[period[going_on]]
        by_row[spells] += sign * share_of_later_events(end[going_on]) * weight[spells] / totals
    return sum_by(patient, by_row, count), variance
