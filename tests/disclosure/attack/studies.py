"""Seeded studies with small counts planted wherever a report could give one back."""

import numpy as np
import pandas as pd

INDEX = pd.Timestamp("2020-01-01")
FOLLOWED = 360  # nobody is censored earlier, so every crude risk is a plain ratio of counts
RACES = ["white", "black", "asian"]
ADJUSTMENTS = (
    {"truncate_percentile": 99},
    {"adjustment": "matching"},
    {"estimand": "att"},
    {"estimand": "att", "trim": "symmetric", "trim_at": 0.2},
    {"estimand": "overlap"},
)


def generated(seed):
    """Two arms of 40 to 300 patients, with a survival outcome and two others that a few patients lack."""
    random = np.random.default_rng(seed)
    treated = np.repeat([True, False], random.integers(40, 300, 2))
    size = len(treated)

    def few(among=True):
        """Up to four patients of each arm, and at least one in all."""
        chosen = np.zeros(size, bool)
        for arm, least in zip(random.permutation([treated, ~treated]), (1, 0), strict=True):
            chosen[random.permutation(np.flatnonzero(arm & among))[: random.integers(least, 5)]] = True
        return chosen

    def some(share):
        return random.random(size) < share + 0.08 * treated

    def either(share, among=True):
        """Few in one arm, and either few or many in the other."""
        return few(among) | some(share) & among & (treated == random.integers(3))

    male = some(0.45)
    event = some(random.uniform(0.08, 0.4))
    event &= ~male | either(0.5, male & event) if seed % 2 else True
    day = random.integers(1, FOLLOWED, size)
    day = np.where((day > 180) & (day <= 200), 100, day)
    day[few(event)] = 190
    acute, prior = some(random.uniform(0.05, 0.4)), few()
    race = np.where(few(), -1, random.integers(0, 3, size))
    lone = np.arange(size) == random.choice(np.flatnonzero(~treated))
    cohort = pd.DataFrame(
        {
            "patient_id": np.arange(size),
            "treatment": np.where(treated, "B", "A"),
            "index_date": INDEX,
            "end": INDEX + pd.Timedelta(days=FOLLOWED),
            "age": random.integers(40, 90, size) + 3 * treated,
            "sex": np.where(male, "M", "F"),
            "site": np.where(either(0.1), "isle", random.choice(list("pqrs")[: random.integers(1, 5)], size)),
            "attacks": np.where(few(), 2, some(random.uniform(0.05, 0.6))),
            "insured": ~either(0.2) * 1,
            **{name: (race == number) * 1 for number, name in enumerate(RACES)},
            "death": (INDEX + pd.to_timedelta(day, "D")).where(event),
            "stroke": (INDEX + pd.to_timedelta(np.where(prior, -30, day), "D")).where(acute | prior),
            "bleed": (acute & ~male | either(0.3, male)) * 1,
            "stays": np.where(lone, random.integers(3, 40), some(0.2) & (treated | (seed % 3 == 0))),
        }
    )
    once, again = some(0.5), some(0.3)
    codes = {f"C{number}": some(random.uniform(0.1, 0.5)) for number in range(5)}
    codes |= {"LOPSIDED": few() | some(0.3) & treated, "SPARES": some(0.3) & ~event | few(event)}
    codes |= {"MOST": ~few(), "RARE": few(), "NESTED": once}
    records = [*codes.items(), ("NESTED", once & ~few(once)), ("C0", codes["C0"] & again)]
    dx = pd.concat(pd.DataFrame({"patient_id": np.flatnonzero(has), "code": code}) for code, has in records)
    outcomes = {"stroke": {"event_date": "stroke"}, "bleed": {"event": "bleed"}, "stays": {"value": "stays"}}
    second = list(outcomes)[seed // len(ADJUSTMENTS) % 3]
    covariates = ["age", "sex", "site", "attacks", "insured", *RACES]
    return {
        "cohort": {
            "from": cohort,
            "comparator": "A",
            "end_date": "end",
            "covariates": ["sex"] if seed % 7 == 6 else covariates,
            "subgroups": ["sex"],
        },
        "outcomes": {"death": {"event_date": "death"}, second: outcomes[second]},
        "dimensions": {"dx": {"from": dx}},
        "analysis": {
            "min_patients": 1,
            "max_correlation": 0.9,
            "horizons": [180, 200],
            **ADJUSTMENTS[seed % len(ADJUSTMENTS)],
        },
        "resources": {"threads": 1},
    }


def fault(kind):
    """A study with one way to a secret. The folder `masked_by_table` has what release 0.1.0 made of each."""
    random, size = np.random.default_rng(7), 2000 if kind == "overreach" else 640
    ids = np.arange(size)
    treated = ids >= size // 2 - 11
    day = random.integers(1, FOLLOWED, size)
    cohort = {"patient_id": ids, "treatment": np.where(treated, "B", "A"), "index_date": INDEX}
    cohort |= {"end": INDEX + pd.Timedelta(days=FOLLOWED), "age": random.integers(40, 90, size) + 4 * treated}
    cohort |= {"death": (INDEX + pd.to_timedelta(day, "D")).where(random.random(size) < 0.3)}
    settings = {"comparator": "A", "end_date": "end", "covariates": ["age"]}
    outcomes, analysis = {"death": {"event_date": "death"}}, {}
    if kind == "subtraction":  # 2 patients of A are of unknown sex, and men are the fewer in B alone
        cohort["sex"] = np.where(ids < 2, "U", np.where(ids % 9 < 5 - treated, "M", "F"))
        settings |= {"covariates": ["age", "sex"], "subgroups": ["sex"]}
    elif kind == "means":  # 2 patients of B have 2 attacks, 3 of A have no race, and 1 of A has 17 stays
        cohort["attacks"] = np.where(ids >= size - 2, 2, ids % 7 == 0)
        cohort |= {name: ((ids % 3 == number) & (ids >= 3)) * 1 for number, name in enumerate(RACES)}
        cohort["stays"] = np.where(ids == 5, 17, treated & (ids % 6 == 0))
        settings["covariates"] += ["attacks", *RACES]
        outcomes["stays"] = {"value": "stays"}
    elif kind == "overreach":  # 1 patient of A had a stroke before entry
        days = pd.to_timedelta(np.where(ids == 0, -30, day), "D")
        cohort |= {"stroke": (INDEX + days).where(ids % 5 == 0), "sex": np.where(ids % 2, "M", "F")}
        settings["covariates"] += ["sex"]
        outcomes["stroke"] = {"event_date": "stroke"}
    elif kind == "truncation":  # 7 weights are truncated, and 2 of them are in A
        strays = np.isin(ids, [0, 1, *range(size - 5, size)])
        cohort["frailty"] = np.where(strays, 3 - 5 * treated, treated) + random.random(size) * 2
        settings["covariates"] = ["frailty"]
        analysis = {"truncate_percentile": 99}
    return {"cohort": {"from": pd.DataFrame(cohort), **settings}, "outcomes": outcomes, "analysis": analysis}
