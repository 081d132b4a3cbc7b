"""Simulated patients in whom each flag has a known part."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import expit

from hdps_duck.covariates.in_memory import MemoryCandidates
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis

HORIZON = 365
# Each code's effect on the logit of treatment, and on the outcome. x1 and x2 are those of Figure 3 in the
# review by Wyss and others: x2 causes treatment only, and goes with the outcome because it goes with x1.
PARTS = {
    "x1": (0.5, 1.0),
    "x2": (1.2, 0.0),
    **{f"confounder{j}": (0.9 * effect, effect) for j, effect in enumerate([0.9, 0.8, 0.7, -0.7])},
    **{f"weak{j}": (0.3, 0.2) for j in range(4)},
    **{f"instrument{j}": (effect, 0.0) for j, effect in enumerate([1.2, -1.2])},
    **{f"predictor{j}": (0.0, 0.7) for j in range(2)},
    **{f"noise{j}": (0.0, 0.0) for j in range(26)},
}
COVARIATES = pd.DataFrame({"dimension": "dx", "code": list(PARTS), "level": "once", "min_count": 1})


def _patients(count, random):
    age, female = random.uniform(-1.7, 1.7, count), random.random(count) < 0.5
    flags = random.random((count, len(PARTS))) < 0.25
    flags[:, 1] = random.random(count) < np.where(flags[:, 0], 0.7, 0.1)
    treatment, outcome = ((flags - 0.25) @ np.array(list(PARTS.values()))).T + 0.3 * age + 0.2 * female
    return age, female, flags, expit(treatment), outcome


def _expected(kind, prognosis, flags, treated, modified):
    """Treatment helps, and if `modified`, more so with the first confounder."""
    linear = prognosis - treated * (0.3 + 0.6 * modified * flags[:, 2])
    if kind == "survival":  # the yearly hazard of the event, with 0.1 for a competing death
        hazard = np.exp(linear - 1.5)
        return hazard / (hazard + 0.1) * -np.expm1(-hazard - 0.1), hazard
    return (expit(linear - 1.2) if kind == "binary" else linear), None


def planted(seed, kind="binary", count=2000, modified=True):
    random = np.random.default_rng(seed)
    age, female, flags, score, prognosis = _patients(count, random)
    treated = random.random(count) < score
    expected, hazard = _expected(kind, prognosis, flags, treated, modified)
    if kind == "survival":  # the sicker and the treated leave sooner, and the study ends on day 500
        rates = [hazard, np.full(count, 0.1), np.exp(-0.9 + 0.6 * prognosis + 0.4 * treated)]
        ends = np.vstack([np.ceil(random.exponential(HORIZON / np.array(rates))), np.full(count, 500)])
        first = ends.argmin(axis=0)
        outcome = Outcome("outcome", kind, (first == 0) * 1.0, ends.min(axis=0), first == 1)
    else:
        values = random.random(count) < expected if kind == "binary" else random.normal(expected, 1.5)
        outcome = Outcome("outcome", kind, values * 1.0)
    predefined = pd.DataFrame({"age": age, "female": female * 1.0})
    candidates = MemoryCandidates.of(COVARIATES, csc_array(flags), treated, outcome)
    return Sample(
        "A", "B", pd.DataFrame({"patient_id": range(count)}), predefined, treated, outcome, candidates
    )


@cache
def truth(kind, estimand="ate", modified=True):
    """The difference in risk or mean."""
    _, _, flags, score, prognosis = _patients(200_000, np.random.default_rng(10**6))
    target, comparator = (_expected(kind, prognosis, flags, arm, modified)[0] for arm in (1, 0))
    weights = {"ate": None, "att": score, "overlap": score * (1 - score)}[estimand]
    return np.average(target - comparator, weights=weights)


def fit(sample, **settings):
    horizons = {"horizons": HORIZON} if sample.outcome.kind == "survival" else {}
    return analyse(sample, "hdps", Analysis(**{"k": 25} | horizons | settings))


def difference(result):
    return next(effect for effect in result.effects if effect.measure.endswith("difference"))
