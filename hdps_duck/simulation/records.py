"""Coded records. Time and memory follow the records drawn, never people x codes."""

import numpy as np
from numpy.typing import NDArray

from hdps_duck.arrays import Floats, Ints
from hdps_duck.simulation.people import AGE, FEMALE, People
from hdps_duck.simulation.vocabulary import THEMES, Vocabulary

# `person` is a row of the people drawn, `code` a position in a list of codes, `day` counts from 1970-01-01.
RECORD = np.dtype([("person", np.int32), ("code", np.int32), ("day", np.int32)])
Records = NDArray[np.void]


def as_records(person: Ints, code: Ints | int, day: Ints) -> Records:
    records = np.empty(len(person), RECORD)
    records["person"], records["code"], records["day"] = person, code, day
    return records


def draw_records(vocabulary: Vocabulary, people: People, mean: float, rng: np.random.Generator) -> Records:
    """One dimension's records, before and after the index date, when a person has `mean` in all.

    Codes are positions in the vocabulary's spellings followed by its instruments.
    """
    rates = _theme_rates(people)
    index = people.index_day
    enrolled, last = index - people.days_enrolled, index + people.days_observed
    opens = enrolled if vocabulary.lookback_days is None else index - vocabulary.lookback_days
    earlier = 0.0 if vocabulary.lookback_days is None else 0.5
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
    """(n, themes): each person's rate of a theme's codes, about 1 on average."""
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
    """Poisson numbers of episodes, each a run of records of one code."""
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
