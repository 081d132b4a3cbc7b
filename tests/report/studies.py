"""Studies for the report's tests. Each runs once."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import hdps_duck

A, B = 500, 700  # patients 0 to 499 are in arm A
HOSTILE = """=1+1</script><img src="http://example.invalid/x" onerror="alert(1)">{{ 7*7 }}'\\.[0]"""


def with_report(result, **settings):
    changed = result.study.report.model_copy(update=settings)
    return replace(result, study=result.study.model_copy(update={"report": changed}))


def _records(code, patients, times=1):
    return pd.DataFrame({"patient_id": np.repeat(patients, times), "code": code})


def planted_study():
    """Small counts in every kind of table, among patients who are otherwise unremarkable."""
    random, ids = np.random.default_rng(5), np.arange(A + B)
    event = (ids % 4 == 0).astype(int)
    site = np.where(ids % 3 == 0, "north", np.where(ids % 3 == 1, "south", "east")).astype(object)
    site[[10, 11, *range(600, 630)]], site[77] = "isle", "Ada Quill"
    cohort = pd.DataFrame(
        {
            "patient_id": ids,
            "treatment": np.where(ids < A, "A", "B"),
            "age": random.integers(40, 90, A + B),
            "bmi": np.where(
                np.isin(ids, [5, 6, 7, *range(700, 720)]), np.nan, random.integers(18, 40, A + B)
            ),
            "seldom": np.isin(ids, [1, 2, 3, *range(500, 540)]).astype(int),
            "nearly_all": (~np.isin(ids, [*range(30), 800, 801])).astype(int),
            "female": random.integers(0, 2, A + B),
            "site": site,
            "common": event,
            "rare": np.isin(ids, [20, 21, 22, *range(900, 940)]).astype(int),
            "days": np.where(np.isin(ids, [0, 4]), 3, random.integers(20, 2000, A + B)),
        }
    )
    background = [_records(f"C{code}", ids[random.random(A + B) < 0.3]) for code in range(12)]
    nested = [*range(100, 160), *range(1000, 1080)]
    planted = [
        _records("FEW_IN_A", [40, 41, 44, *range(640, 700)]),
        _records("TWO_EVENTS", [200, 900, *range(201, 320, 4), *range(901, 1020, 4)]),
        _records("NESTED", nested),
        _records("NESTED", nested[2:-20]),
    ]
    words = np.where(ids % 7 == 0, "seen by zanzibar", np.where(ids % 7 == 1, "cough", "review"))
    notes = pd.DataFrame({"patient_id": ids, "note": words, "day": pd.Timestamp("2019-12-01")})
    return {
        "cohort": {
            "from": cohort.assign(index_date=pd.Timestamp("2020-01-01")),
            "comparator": "B",
            "covariates": ["age", "bmi", "seldom", "nearly_all", "female", "site"],
        },
        "outcomes": {"common": {"event": "common", "time": "days"}, "rare": {"event": "rare"}},
        "dimensions": {
            "dx": {"from": pd.concat(background + planted)},
            "notes": {"from": notes, "text": "note", "date": "day", "ever": True, "exclude": ["quixote"]},
        },
        "analysis": {"k": 500, "truncate_percentile": 99.75, "horizons": [5, 365]},
        "sensitivity": {
            "top_5": {"k": 5},
            "trimmed": {"trim": "symmetric", "trim_at": 0.01},
            "matched": {"adjustment": "matching"},
        },
    }


@cache
def planted():
    return hdps_duck.run(planted_study())


def hostile_study():
    """Two comparisons and two outcomes, with markup wherever a user can put text."""
    random, ids = np.random.default_rng(2), np.arange(900)
    arms = np.array(["old", f"a{HOSTILE}", "new"])[ids % 3]
    cohort = pd.DataFrame({"patient_id": ids, "treatment": arms, "days": random.integers(1, 900, 900)})
    cohort = cohort.assign(event=random.integers(0, 2, 900), kg=random.normal(size=900))
    cohort[HOSTILE] = random.choice([HOSTILE, "plain"], 900)
    codes = [HOSTILE.upper(), *(f"C{number}" for number in range(24))]
    dx = pd.concat(_records(code, ids[random.random(900) < 0.3]) for code in codes)
    labels = pd.DataFrame({"code": codes, "label": [HOSTILE, *(f"Illness {code}" for code in codes[1:])]})
    return {
        "name": HOSTILE,
        "cohort": {"from": cohort, "comparator": "old", "covariates": [HOSTILE]},
        "outcomes": {HOSTILE: {"event": "event", "time": "days"}, "weight": {"value": "kg"}},
        "dimensions": {"dx": {"from": dx, "labels": {"from": labels, "chapter": "label"}}},
        "sensitivity": {HOSTILE: {"k": 3}},
    }


@cache
def hostile():
    return hdps_duck.run(hostile_study())


LONG_ARMS = {
    "old": "Thiazide and thiazide-like diuretics, alone or with potassium-sparing agents",
    "a": "Angiotensin-converting enzyme inhibitors at a low starting dose",
    "b": "Angiotensin-converting enzyme inhibitors at a high starting dose",
    "c": "DIHYDROPYRIDINE CALCIUM-CHANNEL BLOCKERS WITH MODIFIED RELEASE",
}
LONG_OUTCOMES = {
    "mi": "admission to hospital with acute myocardial infarction or unstable angina",
    "stroke": "admission to hospital with ischaemic stroke or transient ischaemic attack",
    "fall": "any fall that led to a fracture of the hip, wrist or proximal humerus",
    "kg": "change in body weight between the index date and the twelve-month visit (kg)",
}
LONG_ANALYSES = {
    "few": "Only the highest-ranked empirical covariates, of which there are five",
    "more": "Only the highest-ranked empirical covariates, of which there are twenty",
}
FRAILTY = "Moderate or severe frailty on the electronic frailty index, at any time before the index date"


def long_names_study():
    """Three comparisons and four outcomes, with long names everywhere, and 75 candidates.

    Frailty decides who gets the first target, and the weights are truncated too far to balance it.
    """
    random, ids = np.random.default_rng(3), np.arange(4000)

    def chance(share):
        return (random.random(len(ids)) < share).astype(int)

    arms = np.array(list(LONG_ARMS))[ids % 4]
    frail = chance(np.where(arms == "a", 0.75, 0.15))
    cohort = pd.DataFrame({"patient_id": ids, "treatment": arms, "frail": frail, "female": chance(0.5)})
    cohort = cohort.assign(age=random.integers(40, 90, len(ids)), days=random.integers(1, 2000, len(ids)))
    cohort = cohort.assign(**{name: chance(0.15 + 0.2 * frail) for name in ("mi", "stroke", "fall")})
    cohort["kg"] = random.normal(frail)
    regions = [f"Integrated care board of the {side} counties and the coast" for side in ("north", "south")]
    cohort["region"] = random.choice(regions, len(ids))
    codes = [f"{number:03}" for number in range(1, 74)] + ["1001", "0012"]
    dx = pd.concat(
        _records(code, ids[chance(0.1 + 0.1 * frail * (at % 3)) > 0]) for at, code in enumerate(codes)
    )
    names = pd.DataFrame({"code": codes})
    names["label"] = (
        "Other and unspecified disorder of the circulatory system, of type " + names["code"].str[::-1]
    )
    names["chapter"] = "Diseases of the blood and of the immune mechanism, part " + names["code"].str[-1]
    timed = {name: {"event": name, "time": "days"} for name in ("mi", "stroke")}
    confounder = {"target": 0.3, "comparator": 0.1, "risk_ratio": 2}
    return {
        "name": "Antihypertensive classes and four outcomes in new users, with names as long as a protocol's",
        "cohort": {
            "from": cohort,
            "comparator": "old",
            "covariates": ["age", "female", "frail", "region"],
            "subgroups": ["region"],
        },
        "outcomes": timed | {"fall": {"event": "fall"}, "kg": {"value": "kg"}},
        "dimensions": {"dx": {"from": dx, "labels": {"from": names, "chapter": "chapter"}}},
        "analysis": {"k": 30, "truncate_percentile": 80, "horizons": [365]},
        "sensitivity": {"few": {"k": 5}, "more": {"k": 20}},
        "bias_analysis": {
            "Smoking, which the claims do not record": {"confounder": confounder, "outcomes": ["mi"]}
        },
        "labels": {
            "arms": LONG_ARMS,
            "outcomes": LONG_OUTCOMES,
            "analyses": LONG_ANALYSES,
            "covariates": {"frail": FRAILTY},
        },
    }


@cache
def long_names():
    return hdps_duck.run(long_names_study())


def grid_study(outcomes, targets=2, ranking="exposure"):
    """Many outcomes in the same patients, with the names y0, y1 and so on."""
    random, ids = np.random.default_rng(4), np.arange(400 * (targets + 1))
    cohort = pd.DataFrame({"patient_id": ids, "treatment": [f"arm {each}" for each in ids % (targets + 1)]})
    events = {f"y{number}": random.integers(0, 2, len(ids)) for number in range(outcomes)}
    cohort = cohort.assign(
        age=random.integers(40, 90, len(ids)), days=random.integers(1, 900, len(ids)), **events
    )
    dx = pd.concat(_records(f"C{code}", ids[random.random(len(ids)) < 0.3]) for code in range(30))
    return {
        "cohort": {"from": cohort, "comparator": "arm 0", "covariates": ["age"]},
        "outcomes": {name: {"event": name, "time": "days"} for name in events},
        "dimensions": {"dx": {"from": dx}},
        "analysis": {"k": 10, "ranking": ranking},
    }


@cache
def grid():
    return hdps_duck.run(grid_study(8))
