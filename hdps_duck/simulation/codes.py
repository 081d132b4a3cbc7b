"""The invented codes of each dimension, and the records in which people get them."""

from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from hdps_duck.numerics.arrays import Floats, Ints
from hdps_duck.simulation.people import AGE, FEMALE, People
from hdps_duck.simulation.scenario import Scenario

MOST_DIAGNOSES = 890  # there are few more three-digit codes, once outcomes and conditions have theirs

# `person` is a row of the people drawn, `code` a position in a list of codes, `day` counts from 1970-01-01.
RECORD = np.dtype([("person", np.int32), ("code", np.int32), ("day", np.int32)])
Records = NDArray[np.void]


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
# Codes take these themes in turn, in order of frequency, so that every theme has common and rare codes.
THEME_PATTERN = (0, 1, 2, 0, 3, 4, 0, 5, 3, 6, 0, 1, 0, 3, 0, 2)
# The chance that a record is followed by another of the same code: one-off, recurring and chronic codes.
REPEAT_PATTERN = (0.4, 0.65, 0.1)


@dataclass(frozen=True)
class Vocabulary:
    """The codes of one dimension. Each array has a value for each of the `spellings`."""

    name: str
    lookback_days: int | None  # the window that the study file uses; None is all history
    inside: float  # the share of a person's records that are of this dimension and inside its window
    outside: float  # the share that are of this dimension and outside its window
    spellings: list[str]  # the codes as they are recorded, before the study truncates them
    labels: dict[str, str]  # by code, as the study groups them
    frequency: Floats  # the code's share of the records
    theme: Ints  # a position in THEMES
    repeat: Floats  # the chance that a record is followed by another of the same code
    instruments: list[str]  # further codes, each recorded once for everyone who has that instrument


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
    """Give the codes Zipf frequencies in a random order, and spell each with every one of the `endings`."""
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


def as_records(person: Ints, code: Ints | int, day: Ints) -> Records:
    records = np.empty(len(person), RECORD)
    records["person"], records["code"], records["day"] = person, code, day
    return records


def draw_records(vocabulary: Vocabulary, people: People, mean: float, rng: np.random.Generator) -> Records:
    """One dimension's records, before and after the index date, for people with `mean` records in all.

    Codes are positions in the vocabulary's spellings followed by its instruments.
    """
    rates = _theme_rates(people)
    index = people.index_day
    enrolled, last = index - people.days_enrolled, index + people.days_observed
    opens = enrolled if vocabulary.lookback_days is None else index - vocabulary.lookback_days
    earlier = 0.0 if vocabulary.lookback_days is None else 0.5
    # Each period's share of the records, its first day and its last: the window, the time before it, the
    # follow-up, and the index date itself.
    periods = [
        (vocabulary.inside, opens, index - 1),
        (vocabulary.outside * earlier, enrolled, opens - 1),
        (vocabulary.outside * (0.9 - earlier), index, last),
        (vocabulary.outside * 0.1, index, index),
    ]
    parts = []
    for share, first_day, last_day in periods:
        person, code = _draw_codes(vocabulary, rates * (mean * share), rng)
        parts.append(as_records(person, code, draw_days(first_day, last_day, person, rng)))
    if vocabulary.instruments:
        person, which = np.nonzero(people.instruments)
        days = draw_days(opens, index - 1, person, rng)
        parts.append(as_records(person, len(vocabulary.spellings) + which, days))
    return np.concatenate(parts)


def draw_days(first: Ints, last: Ints, person: Ints, rng: np.random.Generator) -> Ints:
    """A day for each record, uniform between its person's first and last."""
    return first[person] + (rng.random(len(person)) * (last - first + 1)[person]).astype(np.int32)


def _theme_rates(people: People) -> Floats:
    """Each person's rate of each theme's codes, shape (n, themes). The mean over people is about 1."""
    # Each trait's values and their variance, which centres the log-normal rate.
    traits = {
        "frailty": (people.frailty, 1.0),
        "susceptibility": (people.susceptibility, 1.0),
        "utilisation": (people.utilisation, 1.0),
        "age": (people.scaled[:, AGE], 1.0),
        "female": (people.scaled[:, FEMALE], 0.25),
    }
    logs = [t.loading * traits[t.trait][0] - t.loading**2 * traits[t.trait][1] / 2 for t in THEMES]
    return np.exp(np.array(logs).T)


def _draw_codes(vocabulary: Vocabulary, rates: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The person and code of each record. People have Poisson numbers of episodes, each a run of one code."""
    episodes = vocabulary.frequency / (vocabulary.frequency / (1 - vocabulary.repeat)).sum()
    persons, codes = [], []
    for theme in np.unique(vocabulary.theme):
        members = np.flatnonzero(vocabulary.theme == theme)
        limits = episodes[members].cumsum()
        person = np.repeat(np.arange(len(rates)), rng.poisson(rates[:, theme] * limits[-1]))
        persons.append(person)
        codes.append(members[np.searchsorted(limits[:-1], rng.random(len(person)) * limits[-1])])
    code = np.concatenate(codes)
    runs = rng.geometric(1 - vocabulary.repeat[code])
    return np.repeat(np.concatenate(persons), runs), np.repeat(code, runs)
