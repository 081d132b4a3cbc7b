"""A comparison is restricted to the period in which both of its drugs were in use."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck import templates as project
from hdps_duck.errors import InputError
from tests.models.inline import built, study_of

START = np.datetime64("2010-01-01")


def first_days_in_use(days, present):
    """The day on which the absence ends, for each row of two (series, patients) arrays that has one."""
    rows = {"series": np.repeat(np.arange(len(days)), days.shape[1]), "day_number": days.ravel()}
    counted = pd.DataFrame(rows | {"present": present.ravel()}).groupby(list(rows), as_index=False)
    counted = counted.present.agg(present="sum", patients="size").assign(index_date=0)
    rule = project.call("hdps_ends_of_absence", "duckdb", "counted")
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("counted", counted)
        return connection.execute(f"with {rule} select day_number from ends_of_absence").df().day_number


@pytest.mark.parametrize("share", [0.5, 0.01, 0.95])
@pytest.mark.parametrize(("studies", "patients"), [(1000, 80), (300, 300), (10, 10_000)])
def test_a_randomised_study_loses_nobody(share, studies, patients):
    rng = np.random.default_rng(patients)
    days = rng.integers(0, 3000, (studies, patients))
    assert first_days_in_use(days, rng.random(days.shape) < share).empty


@pytest.mark.parametrize("shares", [np.linspace(0.05, 0.85, 3000), np.repeat([0.05, 0.7], 1500)])
def test_a_drug_that_is_little_used_at_first_is_not_absent(shares):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 3000, (20, 5000))
    assert first_days_in_use(days, rng.random(days.shape) < shares[days]).empty


@pytest.mark.parametrize(("patients", "share", "strays"), [(300, 0.6, 0), (3000, 0.6, 5), (20_000, 0.02, 2)])
def test_a_launch_is_found_in_spite_of_stray_records(patients, share, strays):
    rng = np.random.default_rng(strays)
    days = rng.integers(0, 3000, (20, patients))
    present = (rng.random(days.shape) < share) & (days >= 1200)
    days[:, :strays], present[:, :strays] = rng.integers(0, 900, (20, strays)), True
    launches = [row[(row >= 1200) & on_drug].min() for row, on_drug in zip(days, present, strict=True)]
    assert sorted(first_days_in_use(days, present)) == sorted(launches)


def market(size=1800):
    """C and `same` are always on sale. `new` comes on day 1000, and `old` goes after day 2000."""
    rng = np.random.default_rng(0)
    day, arm = rng.integers(0, 3000, size), rng.choice(["C", "new", "old", "same"], size)
    arm[(arm == "new") & (day < 1000) | (arm == "old") & (day > 2000)] = "C"
    day[:4], arm[:4] = [1000, 2000, 3, 2999], ["new", "old", "new", "old"]
    ids = np.arange(size)
    bled = START + day + np.where(rng.random(size) < 0.3, -5, 50)
    patients = pd.DataFrame({"patient_id": ids, "index_date": START + day, "treatment": arm, "day": day})
    patients["bled"] = pd.Series(bled).where(rng.random(size) < 0.4)
    patients["weight"] = rng.normal(day / 1000)
    who = rng.integers(0, size, 6 * size)
    code = rng.integers(0, 4, len(who)) + day[who] // 700  # the codes in use change over the years
    return patients, pd.DataFrame({"patient_id": who, "code": code.astype(str), "date": START + day[who] - 9})


def followed(patients, records, outcome=None, **cohort):
    outcomes = {"y": outcome or {"event_date": "bled"}}
    return study_of(records, patients, cohort={"study_end": "2020-01-01"} | cohort, outcomes=outcomes)


def test_each_comparison_is_that_of_a_cohort_restricted_by_hand():
    patients, records = market()
    study, periods = followed(patients, records), {"new": (1000, 3000), "old": (0, 2000), "same": (0, 3000)}
    with built(study) as warehouse:
        steps = warehouse.attrition().dropna(subset="target")
        wide, long = warehouse.table("hdps_wide"), warehouse.table("hdps_selected")
        for target, period in periods.items():
            inside = patients[patients.day.between(*period)]
            with built(followed(inside, records, targets=target, shared_period=False)) as by_hand:
                ours, expected = warehouse.sample(target, "y"), by_hand.sample(target, "y")
                rankings = [sample.candidates.ranking(study.analysis) for sample in (ours, expected)]
                pairs = len(by_hand.table("hdps_selected"))
            pd.testing.assert_frame_equal(*rankings)
            assert list(ours.patients.patient_id) == list(expected.patients.patient_id)
            assert set(wide[wide.target == target].patient_id) == set(ours.patients.patient_id)
            assert (long.target == target).sum() == pairs
    at_risk = patients[~(patients.bled < patients.index_date)]
    early, late = (at_risk[at_risk.treatment == "C"].query(when) for when in ("day < 1000", "day > 2000"))
    assert set(steps.step) == {
        "Entered while new and C were both in use, from 2012-09",
        "Entered while old and C were both in use, to 2015-06",
    }
    assert list(steps[steps.arm == "C"].removed) == [len(early), len(late)]
    assert set((steps.patients + steps.removed)[steps.arm == "C"]) == {sum(at_risk.treatment == "C")}


def test_a_measured_outcome_is_cut_at_the_median_of_the_restricted_comparator():
    patients, records = market()
    rankings = []
    for rows in (patients, patients[patients.day >= 1000]):
        study = followed(rows, records, {"value": "weight"}, targets="new")
        with built(study) as warehouse:
            rankings.append(warehouse.sample("new", "y").candidates.ranking(study.analysis))
    pd.testing.assert_frame_equal(*rankings)


def test_arms_that_never_meet_stop_the_run_unless_the_restriction_is_off():
    patients, records = market(400)
    patients["treatment"] = np.where(patients.day < 1500, "C", "T")
    with (
        pytest.raises(InputError, match=r"the arm T and the comparator were never .* `shared_period: false`"),
        built(followed(patients, records)),
    ):
        pass
    with built(followed(patients, records, shared_period=False)) as warehouse:
        assert len(warehouse.sample("T", "y")) == (~(patients.bled < patients.index_date)).sum()
        assert "target" not in warehouse.attrition()


def test_a_late_launch_does_not_pass_for_an_effect():
    rng = np.random.default_rng(1)
    day = rng.integers(0, 3000, 8000)
    treated = (day >= 1200) & (rng.random(len(day)) < 0.6)
    onset = rng.exponential(np.where(day >= 1200, 900, 2700))
    patients = pd.DataFrame({"patient_id": range(len(day)), "index_date": START + day, "event": onset < 365})
    patients = patients.assign(treatment=np.where(treated, "T", "C"), days=onset.clip(max=365))

    def interval(**cohort):
        outcomes = {"y": {"event": "event", "time": "days"}}
        study = study_of(
            None, patients, cohort={"first_index_date": "2010-01-01"} | cohort, outcomes=outcomes
        )
        return hdps_duck.run(study, report=False).tables["estimates"].iloc[0]

    restricted = interval()
    assert restricted.ci_lower < 1 < restricted.ci_upper
    assert interval(shared_period=False).ci_lower > 1.4
