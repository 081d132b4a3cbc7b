"""The simulated patients that R analysed, and R's answers."""

import json
from pathlib import Path

import pandas as pd
import pytest

from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import adjust
from hdps_duck.numerics.intervals import linear_scale
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

REFERENCE = Path(__file__).parents[1] / "reference" / "effects"
PATIENTS = pd.read_csv(REFERENCE / "patients.csv", dtype=float)
SCORE, TREATED = PATIENTS.score.to_numpy(), PATIENTS.treated.to_numpy() == 1
OUTCOMES = {
    "days": Outcome("days", "survival", PATIENTS.event.to_numpy(), PATIENTS.days.to_numpy()),
    "years": Outcome("years", "survival", PATIENTS.event.to_numpy(), PATIENTS.years.to_numpy()),
    "admitted": Outcome("admitted", "binary", PATIENTS.admitted.to_numpy()),
    "kg": Outcome("kg", "continuous", PATIENTS.kg.to_numpy()),
}


def answers(name):
    return json.loads((REFERENCE / f"{name}.json").read_text(encoding="utf-8"))


def effects(outcome, treated, score=None, **settings):
    """The effects by measure, crude without a score."""
    settings = Analysis(**settings)
    adjustment = None if score is None else adjust(score, treated, settings)
    return {effect.measure: effect for effect in estimate(outcome, treated, adjustment, settings)}


def assert_as_in_r(found, expected):
    assert found.keys() == expected.keys()
    for measure, effect in found.items():
        assert [linear_scale(effect), effect.std_error] == pytest.approx(expected[measure], abs=1e-7), measure
