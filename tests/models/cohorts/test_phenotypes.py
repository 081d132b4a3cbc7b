"""Windows, thresholds, confirmation, measurements, categories and outcomes' own follow-up.

Each is compared with a naive reading of its rule, on random patients whose records crowd into few days.
"""

import operator
from itertools import combinations
from random import Random
from statistics import mean

import pytest

from hdps_duck.errors import InputError
from hdps_duck.sample import ENDINGS
from tests.models.cohorts import naive
from tests.models.cohorts.cdm import cdm_of, omop_study
from tests.models.cohorts.claims import ARMS, BLEED, building, claims_study, outcomes_of, predefined_of, table
from tests.models.cohorts.generated import random_patients, study_of

COHORT = {
    "arms": ARMS,
    "first_use": "ever",
    "washout_days": 5,
    "allowed_gap_days": 6,
    "combination_arm": None,
    "first_index_date": -30,
    "study_end": 25,
    "shared_period": False,
    "min_age": 0,
    "include": {},
    "exclude": {},
    "follow_up": {"design": "intention_to_treat", "death_after_cover_days": 4, "start_day": 1},
}
LIMITS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
SUMMARIES = {"mean": mean, "lowest": min, "highest": max}
SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 14))]


def with_results(patients, draw):
    for patient in patients.values():
        patient["lab"] = [
            (
                draw.choice("pq"),
                draw.randint(-30, 25),
                draw.choice([None, *range(10)]),
                draw.choice(["mg", "MG", "g", None]),
            )
            for _ in range(draw.randint(0, 14))
        ]
    return patients


def lab_block(rows):
    types = {"patient_id": "int64", "code": "string", "date": "date", "amount": "float64", "unit": "string"}
    return {"from": table(rows, **types), "date": "date", "value": "amount", "candidates": False}


def random_window(draw):
    last = draw.randint(-4, 0)
    return {"window": [draw.choice(["all", last - 8, last - 15]), last]}


def random_list(draw):
    """One or two parts, each perhaps confirmed and perhaps with a threshold."""

    def part():
        own = {"in": "dx", "codes": draw.sample(["a1", "a2", "a3", "b"], 2)}
        if draw.random() < 0.5:
            limits = {
                draw.choice(["at_least", "above"]): 2,
                draw.choice(["at_most", "below"]): 8,
                "unit": "mg",
            }
            own = {"in": "lab", "codes": ["p", "q"], "result": limits}
        if draw.random() < 0.6:
            own |= {
                "confirm_within_days": draw.choice([3, 6, "all"]),
                "confirm_after_days": draw.randint(1, 3),
            }
        return own

    return part() | {"or": [part() for _ in range(draw.randint(0, 1))]}


def days_of(patient, part):
    limits = [(LIMITS[name], limit) for name, limit in part.get("result", {}).items() if name != "unit"]
    return sorted(
        day
        for code, day, value, *unit in patient[part["in"]]
        if code in part["codes"]
        and not (limits and (value is None or unit == ["g"]))
        and all(holds(value, limit) for holds, limit in limits)
    )


def first_day(patient, codes, first, last):
    """The first day between two on which a code list is met."""
    found = []
    for part in (codes, *codes["or"]):
        days = [day for day in days_of(patient, part) if first <= day <= last]
        if within := part.get("confirm_within_days"):
            gaps = range(part["confirm_after_days"], 1000 if within == "all" else within + 1)
            at = 0 if codes.get("dated_at") == "first" else 1
            days = [pair[at] for pair in combinations(days, 2) if pair[1] - pair[0] in gaps]
        found += days
    return min(found, default=None)


def span(rule, index):
    first, last = rule["window"]
    return -1000 if first == "all" else index + first, index + last


def measured(patient, rule, index):
    first, last = span(rule, index)
    rows = [
        (day, value)
        for code, day, value, unit in patient["lab"]
        if code == "p" and first <= day <= last and unit != "g" and value is not None and 1 <= value <= 8
    ]
    if rule["summary"] == "latest":
        rows = [row for row in rows if row[0] == max(rows)[0]]
    return SUMMARIES.get(rule["summary"], mean)([value for _, value in rows]) if rows else float("nan")


def latest_level(patient, rule, index):
    first, last = span(rule, index)
    seen = [
        (-day, place, level)
        for place, (level, codes) in enumerate(rule["levels"].items())
        for code, day, _ in patient["dx"]
        if code in codes and first <= day <= last
    ]
    return min(seen)[2] if seen else rule["otherwise"]


def study(patients, cohort, outcomes):
    given = study_of(patients, cohort, BLEED) | {"outcomes": outcomes}
    given["dimensions"]["lab"] = lab_block(
        [(id_, *row) for id_, own in patients.items() for row in own["lab"]]
    )
    return given


def entered(patients, cohort):
    return naive.naive_cohort(patients, cohort)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_covariates_are_those_of_a_naive_reading(seed):
    draw = Random(seed)
    patients = with_results(random_patients(seed), draw)
    histories = {f"h{number}": random_list(draw) | random_window(draw) for number in range(8)}
    values = {"in": "lab", "codes": ["p"], "plausible": [1, 8], "unit": "mg"}
    measurements = {name: values | {"summary": name} | random_window(draw) for name in ("latest", *SUMMARIES)}
    levels = {"current": ["a2"], "former": ["a1", "b"], "never": ["a3"]}
    smoking = {"in": "dx", "levels": levels, "otherwise": "unknown"} | random_window(draw)
    blocks = {"histories": histories, "measurements": measurements, "categories": {"smoking": smoking}}
    with building(study(patients, COHORT | blocks, {"y": {"death": True}})) as warehouse:
        found = predefined_of(warehouse)
    entries = entered(patients, COHORT)
    assert sorted(found.index) == sorted(entries) and 0.05 < found[list(histories)].mean(axis=None) < 0.95
    for id_, row in found.iterrows():
        patient, index = patients[id_], entries[id_]["index"]
        for name, rule in histories.items():
            assert row[name] == (first_day(patient, rule, *span(rule, index)) is not None), (id_, name)
        for name, rule in measurements.items():
            assert row[name] == pytest.approx(measured(patient, rule, index), nan_ok=True), (id_, name)
        assert row.smoking == latest_level(patient, smoking, index)


@pytest.mark.parametrize("seed", SEEDS)
def test_eligibility_and_outcomes_are_those_of_a_naive_reading(seed):
    draw = Random(seed)
    patients, excluded = with_results(random_patients(seed), draw), random_list(draw) | random_window(draw)
    outcomes = {f"y{number}": random_list(draw) | {"exclude_prior_days": 0} for number in range(5)}
    for rule in outcomes.values():
        if any("confirm_within_days" in part for part in (rule, *rule["or"])):
            rule["dated_at"] = draw.choice(["first", "second"])
    entries = {
        id_: entry
        for id_, entry in entered(patients, COHORT).items()
        if first_day(patients[id_], excluded, *span(excluded, entry["index"])) is None
    }
    with building(study(patients, COHORT | {"exclude": {"x": excluded}}, outcomes)) as warehouse:
        for name, rule in outcomes.items():
            expected = {}
            for id_, entry in entries.items():
                day, end = first_day(patients[id_], rule, entry["index"] + 1, 1000), entry["end"]
                expected[id_] = ("death" if patients[id_]["death"] == end else "none", end - entry["index"])
                if day is not None and day <= end:
                    expected[id_] = ("event", day - entry["index"])
            assert outcomes_of(warehouse, name) == expected, rule


@pytest.mark.parametrize("seed", SEEDS)
def test_each_outcome_is_followed_as_if_the_cohort_had_its_follow_up(seed):
    draw, patients = Random(seed), with_results(random_patients(seed), Random(seed))
    as_treated = {"design": "as_treated", "default_supply_days": 2}
    plans = [
        {},
        {"start_day": draw.choice([0, 3])},
        {"design": "fixed", "days": 6, "early_leavers": draw.choice(["censor", "exclude", "no_event"])},
        as_treated | {"grace_days": 1, "stockpile": True, "switching": "censor", "start_day": 2},
        as_treated | {"grace_days": draw.randint(0, 4), "stockpile": False, "switching": "ignore"},
    ]
    outcome = BLEED | {"exclude_prior_days": draw.choice(["all", 4, 0]), "death": False}
    outcomes = {f"y{at}": outcome | ({"follow_up": plan} if plan else {}) for at, plan in enumerate(plans)}
    with building(study(patients, COHORT, outcomes)) as warehouse:
        for name, plan in zip(outcomes, plans, strict=True):
            own = COHORT["follow_up"] | plan
            followed = {
                id_: naive.follow(patients[id_], entry, outcome, own)
                for id_, entry in entered(patients, COHORT | {"follow_up": own}).items()
            }
            assert outcomes_of(warehouse, name) == {id_: each for id_, each in followed.items() if each}, plan


def test_each_patient_has_the_reason_that_came_first():
    supplied = dict.fromkeys(range(1, 8), 500) | {5: 10, 7: 900}
    given = claims_study(
        [*((id_, "T", 0, days) for id_, days in supplied.items()), (4, "C", 20, 30), (8, "T", 800, 500)],
        [(1, "bleed", 5)],
        deaths=[(2, 7)],
        enrolment=[(3, -1000, 50)],
        cohort={
            "follow_up": {"design": "as_treated", "days": 600, "default_supply_days": 30},
            "shared_period": False,
        },
    )
    with building(given) as warehouse:
        sample = warehouse.sample("T", "y")
    assert [ENDINGS[place] for place in sample.outcome.ending[sample.patients.patient_id < 900]] == [
        *("outcome", "death", "end of observation", "switch", "discontinuation", "discontinuation"),
        *("end of window", "end of study"),
    ]


def test_one_inpatient_or_two_outpatient_records():
    clinic = [(1, "dm", -50), (2, "dm", -50), (2, "dm", -45), (3, "dm", -90), (3, "dm", -50)]
    rule = {"in": "dx", "codes": "dm", "confirm_within_days": 365, "confirm_after_days": 30}
    rule["or"] = [{"in": "ward", "codes": "dm"}]
    given = claims_study([(id_, "T", 0) for id_ in range(1, 5)], clinic, cohort={"histories": {"dm": rule}})
    given["dimensions"]["ward"] = lab_block([(4, "dm", -50)])
    with building(given | {"outcomes": {"y": {"death": True}}}) as warehouse:
        assert predefined_of(warehouse).dm.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([(1, "p", -5, 90, "mg/dL"), (2, "p", -5, 5, "mmol/L")], {}, "unit"),
        ([(1, "p", -5, 90, "mg/dL"), (2, "p", -5, 99, "mg/dL")], {"unit": "mmol/L"}, "unit"),
        ([(1, "p", -5, None, None), (2, "p", -5, None, None)], {}, "value"),
    ],
)
def test_values_that_cannot_be_compared_stop_the_run(rows, settings, message):
    cohort = {"measurements": {"glucose": {"in": "lab", "codes": "p"} | settings}}
    given = claims_study([(1, "T", 0), (2, "T", 0)], cohort=cohort) | {"outcomes": {"y": {"death": True}}}
    given["dimensions"]["lab"] = lab_block(rows)
    with pytest.raises(InputError, match=rf"(?s)glucose.*{message}"), building(given):
        pass


def test_a_threshold_in_a_unit_that_no_record_has_stops_the_run():
    rule = {"in": "lab", "codes": "p", "result": {"above": 7, "unit": "mmol"}}
    given = claims_study([(1, "T", 0)], cohort={"exclude": {"high": rule}}) | {
        "outcomes": {"y": {"death": True}}
    }
    given["dimensions"]["lab"] = lab_block([(1, "p", -5, 9, "mmol/L")])
    with pytest.raises(InputError, match=r"high: no record has the `unit`.*MMOL/L"), building(given):
        pass


def test_a_covariate_may_not_be_read_from_the_follow_up():
    given = claims_study(cohort={"histories": {"later": BLEED | {"window": [-30, 10]}}})
    with pytest.raises(InputError, match=r"later.*follow-up"), building(given):
        pass


def test_a_cdm_has_its_values_and_units_already():
    rows = [(1, 700, -9, 120, 8876), (1, 700, -3, 150, 8876), (2, 700, -3, 110, 8876)]
    columns = {"measurement_concept_id": "int64", "measurement_date": "date", "value_as_number": "float64"}
    cdm = cdm_of(measurement=table(rows, person_id="int64", **columns, unit_concept_id="int64"))
    pressure = {"in": "measurements", "codes": [700]}
    cohort = {
        "measurements": {"mean": pressure | {"summary": "mean", "unit": 8876}},
        "histories": {"high": pressure | {"result": {"at_least": 140}}},
    }
    with building(omop_study(cdm, cohort)) as warehouse:
        found = predefined_of(warehouse)
    assert found["mean"].dropna().to_dict() == {1: 135, 2: 110} and found.high.tolist() == [1, 0, 0, 0]
