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
from hdps_duck.sample import Sample
from hdps_duck.tables import FittedSample
from hdps_duck.topics.balance.tables import prognostic_score

THREE_SHIFTS = np.array([[1, 0], [0, 1], [1, -1]])  # that of each arm, and their difference
FITS_AT_ONCE = 3  # these share a pass over the patients, and take memory together


def censoring_shifts(fitted: FittedSample) -> dict[str, float]:
    """For each analysis, the largest of the three shifts, less what chance could explain.

    It is NaN if the analysis cannot be checked. A method that models the outcome or censoring on the
    covariates allows for such losses itself.
    """
    sample, outcome = fitted.sample, fitted.sample.outcome
    shifts = {fit.name: math.nan for fit in fitted.fits}
    has_covariates = len(sample.predefined.columns) or fitted.study.has_candidates
    checked = [fit for fit in fitted.fits if fit.rests_on_adjustment]
    if outcome.time is None or not (checked and has_covariates and outcome.values.any()):
        return shifts
    if not (outcome.lost & (outcome.time < outcome.time[outcome.values > 0].max())).any():
        return shifts | {fit.name: 0.0 for fit in checked}
    score = fitted.once(prognostic_score)
    by_chance = -NormalDist().inv_cdf(fitted.study.diagnostics.balance_alpha / 2 / len(THREE_SHIFTS))
    for start in range(0, len(checked), FITS_AT_ONCE):
        fits = checked[start : start + FITS_AT_ONCE]
        by_fit = {fit.name: arms for fit in fits if (arms := _shifts_of_arms(sample, fit, score.values))}
        from_model = iter(
            score.model_influences([contrast for arms in by_fit.values() for contrast, _ in arms])
        )
        for name, arms in by_fit.items():
            sizes = np.array([contrast @ score.values for contrast, _ in arms])
            variances = np.array([variance for _, variance in arms])
            influences = THREE_SHIFTS @ np.array([next(from_model), next(from_model)])
            errors = np.sqrt(np.abs(THREE_SHIFTS) @ variances + np.square(influences).sum(axis=1))
            shifts[name] = max(0.0, float((np.abs(THREE_SHIFTS @ sizes) - by_chance * errors).max()))
    return shifts


def _shifts_of_arms(sample: Sample, fit: Fit, score: Floats) -> list[tuple[Floats, float]]:
    """`_shift_of_arm` for the target and the comparator, over all the patients, or nothing without events."""
    patients = AdjustedPatients.of(sample.outcome, sample.treated, fit.adjustment)
    if not (patients.outcome.values.any() and all(arm.any() for arm in patients.arms.values())):
        return []
    is_everyone = len(patients.treated) == len(sample)
    kept = slice(None) if is_everyone or not fit.adjustment else fit.adjustment.weights > 0
    shifts = []
    for arm in patients.arms.values():
        contrast = np.zeros(len(sample))
        contrast[kept], variance = _shift_of_arm(patients, arm, score[kept])
        shifts.append((contrast, variance))
    return shifts


def _shift_of_arm(patients: AdjustedPatients, arm: Bools, score: Floats) -> tuple[Floats, float]:
    """The (n,) contrast whose product with the scores is the arm's shift, and the losses' variance."""
    rows, count = patients.rows, len(arm)
    own = np.flatnonzero(arm[rows.patient])
    patient = own if isinstance(rows.patient, slice) else rows.patient[own]
    end, weight, score = rows.end[own], patients.row_weights[own], score[patient]
    period = np.zeros(len(end), int) if rows.period is None else rows.period[own]
    is_last = np.append(patient[1:] != patient[:-1], True)
    lost = np.flatnonzero(is_last & patients.outcome.lost[patient])

    event_times = np.sort(rows.end[rows.event])

    def share_of_later_events(times: Floats) -> Floats:
        return 1 - np.searchsorted(event_times, times, side="right") / len(event_times)

    timeline, slot = Timeline.of(end, None if rows.period is None else period)
    size = len(timeline)
    lost_slot, lost_weight = slot[lost], weight[lost]
    at_risk = timeline.from_here_on(sum_by(slot, weight, size))
    leaving = np.bincount(lost_slot, lost_weight, size)
    has_rest = timeline.from_here_on(np.bincount(slot).astype(np.float64)) > np.bincount(
        lost_slot, minlength=size
    )
    reach = np.divide(
        share_of_later_events(timeline.time), at_risk - leaving, out=np.zeros(size), where=has_rest
    )
    by_row = weight * timeline.up_to_here(reach * leaving / at_risk)[slot]
    by_loss = lost_weight * reach[lost_slot]
    by_row[lost] -= by_loss
    mean = timeline.from_here_on(sum_by(slot, weight * score, size)) / at_risk
    variance = float(np.square(by_loss * (score[lost] - mean[lost_slot])).sum())

    # At the end of a period, those who go on exchange their weights for those of the next.
    going_on = np.flatnonzero(~is_last)
    for sign, spells in ((-1, going_on), (1, going_on + 1)) if len(going_on) else ():
        totals = np.bincount(period[going_on], weight[spells])[period[going_on]]
        by_row[spells] += sign * share_of_later_events(end[going_on]) * weight[spells] / totals
    return sum_by(patient, by_row, count), variance
