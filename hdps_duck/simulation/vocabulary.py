"""The invented codes of each dimension, and what makes a person likely to have them."""

from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from hdps_duck.arrays import Floats, Ints
from hdps_duck.simulation.scenario import Scenario


@dataclass(frozen=True)
class Theme:
    """Codes whose rate rises by a factor of exp(`loading`) with each unit of one trait."""

    label: str
    trait: str
    loading: float


THEMES = (
    Theme("routine", "utilisation", 0.4),
    Theme("mild frailty", "frailty", 0.5),
    Theme("age", "age", 0.5),
    Theme("frailty", "frailty", 0.9),
    Theme("susceptibility", "susceptibility", 0.6),
    Theme("fitness", "frailty", -0.6),
    Theme("sex", "female", 1.0),
)
# Dealt to the codes in order of frequency, so that every theme has common and rare ones.
THEME_PATTERN = (0, 1, 2, 0, 3, 4, 0, 5, 3, 6, 0, 1, 0, 3, 0, 2)
# The chance that a record is followed by another of the same code: one-off, recurring and chronic codes.
REPEAT_PATTERN = (0.4, 0.65, 0.1)
MOST_DIAGNOSES = 890  # three digits, less those of the outcomes and the predefined conditions


@dataclass(frozen=True)
class Vocabulary:
    """One dimension. `spellings` are the codes as recorded, and the arrays follow them."""

    name: str
    lookback_days: int | None  # the window that the study file uses; None is all history
    inside: float  # the share of a person's records that are of this dimension and inside its window
    outside: float
    spellings: list[str]
    labels: dict[str, str]  # by code, as the study groups them
    frequency: Floats
    theme: Ints
    repeat: Floats
    instruments: list[str]


def vocabularies(scenario: Scenario) -> tuple[Vocabulary, ...]:
    """Diagnoses in the style of ICD-9, prescriptions in that of the BNF, and laboratory tests."""
    diagnoses = min(scenario.codes * 5 // 8 - scenario.instruments // 2, MOST_DIAGNOSES)
    tests = (scenario.codes - diagnoses - scenario.instruments) * 3 // 10
    drugs = scenario.codes - diagnoses - tests - scenario.instruments
    stems = [f"{number:03}" for number in range(1, 900) if number != 290]
    dx = [stems[position] for position in np.linspace(0, len(stems) - 1, diagnoses).astype(int)]
    rx = (f"{3 + n % 12}.{1 + n // 12 % 9}.{1 + n // 108 % 9}.{1 + n // 972}" for n in count())
    lab = [f"L{number:04}" for number in range(1, tests + 1)]
    instruments = [f"15.1.1.{number}" for number in range(1, scenario.instruments + 1)]
    return (
        _vocabulary("dx", "Diagnosis", dx, (".0", ".1", ".90"), None, 0.31, 0.11, scenario.skew, []),
        _vocabulary("rx", "Drug", list(islice(rx, drugs)), ("",), 90, 0.10, 0.13, scenario.skew, instruments),
        _vocabulary("lab", "Test", lab, ("",), 365, 0.17, 0.13, scenario.skew, []),
    )


def _vocabulary(
    name: str,
    noun: str,
    codes: list[str],
    endings: tuple[str, ...],
    lookback_days: int | None,
    inside: float,
    outside: float,
    skew: float,
    instruments: list[str],
) -> Vocabulary:
    rank = np.random.default_rng(len(codes)).permutation(len(codes))
    theme = np.resize(THEME_PATTERN, len(codes))[rank]
    frequency = (rank + 8.0) ** -skew
    labels = {code: f"{noun} {code} ({THEMES[t].label})" for code, t in zip(codes, theme, strict=True)}
    return Vocabulary(
        name=name,
        lookback_days=lookback_days,
        inside=inside,
        outside=outside,
        spellings=[code + ending for code in codes for ending in endings],
        labels=labels | {code: f"{noun} {code} (instrument)" for code in instruments},
        frequency=np.repeat(frequency / frequency.sum() / len(endings), len(endings)),
        theme=np.repeat(theme, len(endings)),
        repeat=np.repeat(np.resize(REPEAT_PATTERN, len(codes))[rank], len(endings)),
        instruments=instruments,
    )


def study_drug(arm: int) -> str:
    """The prescription code of an arm, from its position in the scenario."""
    return f"2.5.{arm + 1}.1"


def chapter(dimension: str, code: str) -> str:
    """The group of codes that a report shows together."""
    if dimension == "dx":
        return f"Diagnoses {code[0]}00 to {code[0]}99"
    return f"Drug chapter {code.partition('.')[0]}" if dimension == "rx" else "Laboratory tests"
