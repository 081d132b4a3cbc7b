import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import BLEED, building, claims_study, on, outcomes_of, read
from tests.models.inline import cohort_of


def starters(count):
    return [(patient, "T", 0) for patient in range(1, count + 1)]


def test_follow_up_ends_at_the_event_death_disenrolment_or_the_end_of_the_study():
    study = claims_study(
        starters(8),
        [
            (1, "bleed", 0),
            (2, "bleed", 41),
            (3, "bleed", 30),
            (5, "bleed", 9),
            (5, "bleed", 7),
            (7, "bleed", 20),
        ],
        enrolment=[
            (1, -400, 0),
            (2, -400, 40),
            (2, 42, 90),
            (3, -400, 30),
            (4, -400, 90),
            (6, -400, None),
            (8, -400, 10),
        ],
        deaths=[(4, 25), (4, 20), (7, 20), (8, 11)],
        cohort={"study_end": on(100), "follow_up": {"start_day": 0, "death_after_cover_days": 0}},
    )
    assert read(study, outcomes_of) == {
        1: ("event", 0),  # starts and ends on one day
        2: ("none", 40),
        3: ("event", 30),
        4: ("death", 20),  # the period runs past death
        5: ("event", 7),
        6: ("none", 100),
        7: ("event", 20),
        8: ("none", 10),
    }


def test_each_outcome_has_its_own_prior_cases_and_death_may_be_one():
    outcomes = {
        "y": BLEED,
        "recent": BLEED | {"exclude_prior_days": 30},
        "either": BLEED | {"exclude_prior_days": 0, "death": True, "or": [{"in": "rx", "codes": "antidote"}]},
        "death": {"death": True},
    }
    dx = [(1, "bleed", -31), (1, "bleed", 5), (2, "bleed", -30)]
    with building(
        claims_study([*starters(3), (2, "antidote", 6)], dx, deaths=[(3, 8)], outcomes=outcomes)
    ) as warehouse:
        assert outcomes_of(warehouse) == {3: ("death", 8)}
        assert outcomes_of(warehouse, "recent") == {1: ("event", 5), 3: ("death", 8)}
        assert outcomes_of(warehouse, "either") == {1: ("event", 5), 2: ("event", 6), 3: ("event", 8)}
        assert outcomes_of(warehouse, "death") == {1: ("none", 1000), 2: ("none", 1000), 3: ("event", 8)}
        removed = warehouse.attrition().dropna().query("arm == 'T'")
    assert dict(zip(removed.outcome, removed.removed, strict=True)) == {"y": 2, "recent": 1, "either": 0}


@pytest.mark.slow
def test_fifty_outcomes_come_from_one_scan():
    outcomes = {f"control {n}": {"in": "dx", "codes": [f"c{n}"]} for n in range(50)}
    dx = [(n % 2 + 1, f"c{n}", n) for n in range(50)]
    with building(claims_study(starters(2), dx, outcomes=outcomes)) as warehouse:
        assert outcomes_of(warehouse, "control 37") == {1: ("none", 1000), 2: ("event", 37)}
        assert len(warehouse.table("hdps_outcomes")) == 50


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("censor", {1: ("event", 30), 2: ("none", 30), 3: ("none", 29), 4: ("event", 5), 5: ("death", 9)}),
        ("exclude", {1: ("event", None), 2: ("none", None), 5: ("none", None)}),
        ("no_event", {n: ("event" if n in (1, 4) else "none", None) for n in range(1, 6)}),
    ],
)
@pytest.mark.slow
def test_a_fixed_window_has_a_rule_for_those_who_leave_early(rule, expected):
    study = claims_study(
        starters(5),
        [(1, "bleed", 30), (2, "bleed", 31), (3, "bleed", 30), (4, "bleed", 5)],
        enrolment=[(2, -400, 30), (3, -400, 29), (4, -400, 29)],
        deaths=[(5, 9)],
        cohort={"follow_up": {"design": "fixed", "days": 30, "early_leavers": rule}},
    )
    assert read(study, outcomes_of) == expected


@pytest.mark.parametrize(
    ("settings", "days"),
    [
        ({}, [29 + 10, 40 + 29 + 10, 29 + 10, 20 + 29 + 10, 15, 6 + 10]),
        ({"stockpile": True, "switching": "ignore"}, [39, 79, 39, 59 + 10, 39, 16]),
    ],
)
@pytest.mark.slow
def test_treatment_lasts_while_refills_come_within_the_grace_period(settings, days):
    rx = [(patient, "T", 0, 30) for patient in range(1, 6)]
    rx += [(2, "T2", 40, 30), (3, "T", 41, 30), (4, "T", 20, 30), (5, "C", 15, 300), (6, "T", 0, None)]
    follow_up = {"design": "as_treated", "grace_days": 10, "default_supply_days": 7} | settings
    found = read(claims_study(rx, cohort={"follow_up": follow_up}), outcomes_of)
    assert [time for _, time in found.values()] == days


@pytest.mark.slow
def test_a_combination_ends_with_the_first_of_its_drugs():
    cohort = {
        "combination_arm": "both",
        "follow_up": {"design": "as_treated", "grace_days": 0, "default_supply_days": 2},
    }
    rx = [(1, "T", 0, 30), (1, "C", 0, 10), (1, "C", 10, 10)]
    assert read(claims_study(rx, cohort=cohort), outcomes_of, target="both") == {1: ("none", 19)}


def supplied(outcomes, cohort=None, **days):
    columns = {
        name: [on(day) for day in values] if name.endswith("_on") else values for name, values in days.items()
    }
    patients = cohort_of("TTTCC", **columns)
    return {"cohort": {"from": patients, "comparator": "C"} | (cohort or {}), "outcomes": outcomes}


def test_a_supplied_cohort_may_give_dates_and_mix_them_with_days():
    study = supplied(
        {"y": {"event_date": "bled_on"}, "z": {"event": "event", "end_date": "left_on"}},
        {"end_date": "left_on", "death_date": "died_on"},
        bled_on=[0, 12, -1, None, None],
        left_on=[0, 11, 9, 9, 9],
        died_on=[None, None, None, 4, 10],
    )
    with building(study) as warehouse:
        assert outcomes_of(warehouse) == {1: ("event", 0), 2: ("none", 11), 4: ("death", 4), 5: ("none", 9)}
        assert list(outcomes_of(warehouse, "z").values()) == [("event", 0), ("none", 11), *[("none", 9)] * 3]


@pytest.mark.parametrize("limit", [{"study_end": on(10)}, {"follow_up": {"design": "fixed", "days": 10}}])
@pytest.mark.slow
def test_supplied_times_are_cut_at_the_limit_of_the_study(limit):
    outcome = {"event": "event", "time": "days", "competing": "died"}
    study = supplied(
        {"y": outcome}, limit, event=[1, 1, 0, 0, 0], days=[10, 11, 3, 10, 11], died=[0, 0, 0, 1, 1]
    )
    assert list(read(study, outcomes_of).values()) == [
        ("event", 10),
        ("none", 10),
        ("none", 3),
        ("death", 10),
        ("none", 10),
    ]


@pytest.mark.parametrize(
    ("outcome", "cohort"),
    [({"event": "event", "end_date": "left_on"}, {}), ({"event_date": "left_on"}, {"end_date": "left_on"})],
)
def test_negative_follow_up_in_dates_is_an_error(outcome, cohort):
    study = supplied({"y": outcome}, cohort, left_on=[1, -1, 1, 1, 1])
    with pytest.raises(InputError, match=r"the column left_on must hold .* for id 2"), building(study):
        pass
