"""A death soon after cover ends is why it ended."""

import pytest

from tests.models.cohorts.claims import BLEED, building, claims_study, on, outcomes_of, read

OUTCOMES = {"y": BLEED, "died": {"death": True}}


def leavers(deaths, dx=(), enrolment=(), **cohort):
    """Everyone who dies has cover that ends on day 100."""
    periods = [*((patient, -400, 100) for patient in deaths), *enrolment]
    rx = [(patient, "T", 0) for patient in deaths]
    return claims_study(rx, dx, enrolment=periods, deaths=deaths.items(), cohort=cohort, outcomes=OUTCOMES)


def test_the_death_counts_on_its_own_day_as_an_outcome_and_as_a_competing_event():
    deaths = {1: 101, 2: 130, 3: 131, 4: 110, 5: 120, 6: 120}
    study = leavers(deaths, [(4, "bleed", 110)], enrolment=[(5, 110, 115), (6, 121, 200)])
    with building(study) as warehouse:
        died, bled = outcomes_of(warehouse, "died"), outcomes_of(warehouse)
    # Patient 5 came back before dying, so the death did not end the first period.
    unexplained = {3: ("none", 100), 5: ("none", 100)}
    assert died == {patient: ("event", day) for patient, day in deaths.items()} | unexplained
    assert bled == {patient: ("death", day) for patient, day in deaths.items()} | unexplained | {
        4: ("event", 110)
    }


@pytest.mark.parametrize(
    ("cohort", "second"),
    [
        ({"follow_up": {"death_after_cover_days": 5}}, ("none", 100)),
        ({"study_end": on(105)}, ("none", 105)),
        ({"follow_up": {"design": "fixed", "days": 105}}, ("none", 105)),
        ({"follow_up": {"design": "as_treated", "default_supply_days": 76}}, ("none", 105)),
    ],
)
def test_the_death_is_not_reached_past_any_other_end(cohort, second):
    found = read(leavers({1: 105, 2: 106}, **cohort), outcomes_of, outcome="died")
    assert found == {1: ("event", 105), 2: second}


def test_a_death_after_the_data_end_is_not_why_cover_ended():
    everyone = range(1, 41)
    periods = [(patient, -400, 100 if patient > 2 else 90) for patient in everyone]
    rx = [(patient, "TC"[patient % 2], 0) for patient in everyone]
    deaths = [(1, 100), (2, 101), (3, 101)]
    study = claims_study(rx, enrolment=periods, deaths=deaths, outcomes=OUTCOMES, bare=True)
    found = read(study, outcomes_of, outcome="died")
    assert [found[patient] for patient in (1, 2, 3)] == [("event", 100), ("none", 90), ("none", 100)]
