"""The index day is baseline in a cohort built from `arms`, and every day counts from the index date."""

import numpy as np
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from tests.models.cohorts.claims import BLEED, building, claims_study, on, outcomes_of, read
from tests.models.inline import cohort_of

STARTERS = [(patient, "T", 0) for patient in range(1, 6)]


def test_an_outcome_on_the_index_day_is_a_prior_one_and_follow_up_starts_the_next_day():
    dx = [(1, "bleed", 0), (1, "bleed", 9), (2, "bleed", 1)]
    study = claims_study(STARTERS, dx, enrolment=[(3, -400, 0)], deaths=[(4, 0)])
    with building(study) as warehouse:
        assert outcomes_of(warehouse) == {2: ("event", 1), 5: ("none", 1000)}
        removed = warehouse.attrition().query("removed > 0")
    assert dict(zip(removed.step, removed.removed, strict=True)) == {
        "Still followed on day 1": 2,
        "Without the outcome before follow-up": 1,
    }


def test_a_supplied_cohort_keeps_an_outcome_on_its_index_day():
    study = claims_study(STARTERS, [(1, "bleed", 0)])
    study["cohort"] = {"from": cohort_of("TC"), "comparator": "C"}
    assert read(study, outcomes_of) == {1: ("event", 0), 2: ("none", 1000)}


@pytest.mark.parametrize(("follow_up", "third"), [({}, ("event", 29)), ({"start_day": 30}, ("none", 1000))])
def test_exclude_prior_days_0_keeps_everyone_and_counts_only_later_records(follow_up, third):
    dx = [(1, "bleed", 0), (1, "bleed", 40), (2, "bleed", -3), (2, "bleed", 0), (3, "bleed", 29)]
    outcomes = {"y": BLEED | {"exclude_prior_days": 0}}
    study = claims_study(STARTERS[:3], dx, cohort={"follow_up": follow_up}, outcomes=outcomes)
    assert read(study, outcomes_of) == {1: ("event", 40), 2: ("none", 1000), 3: third}


def test_after_a_lag_days_count_from_the_index_date_and_person_time_from_the_start(tmp_path):
    days = {1: 179, 2: 180, 3: 365, 4: 366, 6: 200, 7: 544}
    rx = [*STARTERS, *((patient, "C", 0) for patient in range(6, 11))]
    study = claims_study(
        rx,
        [(patient, "bleed", day) for patient, day in days.items()],
        cohort={"follow_up": {"start_day": 180}, "covariates": []},
        analysis={"horizons": [365]},
        bare=True,
    )
    tables = hdps_duck.run(study, tmp_path / "out").tables
    risks = tables["estimates"].query("analysis == 'crude' and measure == 'risk_difference'")
    assert risks.estimate.item() == pytest.approx(2 / 4 - 1 / 5)
    at_risk = sum(len(range(180, last + 1)) for last in (180, 365, 366, 1000))
    assert tables["incidence"].query("arm == 'T'").person_years.item() == pytest.approx(at_risk / 365.25)
    curve = tables["curves"].query("arm == 'T'")
    assert np.array_equal(curve.risk > 0, curve.day >= 180)


@pytest.mark.parametrize(
    "blocks", [{"analysis": {"horizons": [365, 179]}}, {"sensitivity": {"early": {"horizons": 179}}}]
)
def test_a_horizon_before_follow_up_starts_is_refused(blocks):
    study = claims_study(cohort={"follow_up": {"start_day": 180}}, **blocks)
    with pytest.raises(InputError, match="horizons: day 179 is before follow-up starts, on day 180"):
        hdps_duck.load_study(study)


def test_an_early_refill_never_shortens_the_supply_in_hand():
    rx = [(1, "T", 0, 90), (1, "T", 10, 30), (2, "T", 0, 30), (2, "T", 10, 30)]
    follow_up = {"design": "as_treated", "grace_days": 0, "default_supply_days": 30}
    study = claims_study(rx, cohort={"follow_up": follow_up, "study_end": on(900)})
    assert read(study, outcomes_of) == {1: ("none", 89), 2: ("none", 39)}
