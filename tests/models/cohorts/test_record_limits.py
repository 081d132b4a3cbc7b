"""Follow-up may not run well past the end of the records, nor a washout reach well before their start."""

import re

import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import ARMS, BLEED, building

START = np.datetime64("2012-01-01")
CUT = 1460  # 31 December 2015


class Database:
    """Patients who enter over four years, and are covered until two years after the last has entered."""

    def __init__(self, size, entry_days=CUT):
        self.rng = np.random.default_rng(size)
        self.ids, self.index = np.arange(size), self.rng.integers(0, entry_days, size)
        self.end = np.full(size, CUT + 730)
        self.rx = self.records(self.ids, self.rng.choice(["T", "C"], size), self.index)

    def records(self, ids, code, days):
        return pd.DataFrame({"patient_id": ids, "code": code, "date": START + np.asarray(days, int)})

    def visits(self, each, first=-800, last=CUT + 730):
        """Records at a steady rate, which the data hold from one day to another."""
        days = self.rng.integers(-800, CUT + 731, each * len(self.ids))
        return self.records(np.tile(self.ids, each), "visit", days)[(days >= first) & (days <= last)]

    def bleeds(self, mean_days, last=CUT + 730):
        days = self.index + 1 + self.rng.exponential(mean_days, len(self.ids))
        return self.records(self.ids, "bleed", days)[days <= last]

    def study(self, *dx, cohort=None, **blocks):
        cover = {"patient_id": self.ids, "start_date": START - 3000, "end_date": START + self.end}
        tables = {"rx": self.rx, "dx": pd.concat(dx)}
        return {
            "enrolment": {"from": pd.DataFrame(cover)},
            "cohort": {"arms": ARMS, "comparator": "C"} | (cohort or {}),
            "outcomes": {"y": BLEED},
            "dimensions": {name: dimension(table) for name, table in tables.items()},
            "resources": {"threads": 1},
        } | blocks


def dimension(table):
    return {"from": table, "date": "date", "candidates": False}


def sample_of(study):
    with building(study) as warehouse:
        return warehouse.sample("T", "y")


def day_in_refusal(study, words):
    with pytest.raises(InputError, match=words) as refusal:
        sample_of(study)
    return (np.datetime64(re.search(r"about (\S+),", str(refusal.value))[1]) - START).astype(int)


def test_cover_past_the_last_record_stops_the_run_and_study_end_gives_the_true_rate():
    data = Database(4000)
    dx = data.bleeds(3650, last=CUT), data.records([1, 2, 3], "bleed", [CUT + 100, CUT + 400, CUT + 729])
    assert day_in_refusal(data.study(*dx), r"records of dx end .* `cohort.study_end`") == pytest.approx(
        CUT, abs=7
    )
    outcome = sample_of(data.study(*dx, cohort={"study_end": "2015-12-31"})).outcome
    assert outcome.values.sum() / outcome.time.sum() == pytest.approx(1 / 3650, rel=0.1)


@pytest.mark.parametrize("entry_days", [1, CUT])
def test_other_codes_show_the_end_where_the_outcome_is_rare(entry_days):
    data = Database(300, entry_days)
    study = data.study(data.visits(40, last=CUT), data.records([0], "bleed", [CUT - 1]))
    assert day_in_refusal(study, "records of dx end") == pytest.approx(CUT, abs=1)


def test_a_study_end_past_the_records_gets_a_note(caplog):
    data = Database(300)
    sample_of(data.study(data.visits(40, last=CUT), cohort={"study_end": "2017-12-01"}))
    assert "Check `cohort.study_end`, which is 2017-12-01" in caplog.text


def test_a_register_of_deaths_that_ends_early_stops_a_study_of_death():
    data = Database(2000)
    deaths = {"from": data.bleeds(3650, last=CUT), "date": "date"}
    study = data.study(data.visits(2), deaths=deaths, outcomes={"y": {"death": True}})
    assert day_in_refusal(study, "the deaths end about") == pytest.approx(CUT, abs=20)


SOUND = {
    "a rare outcome alone in its table": lambda data: [data.bleeds(300_000)],
    "an outcome that nearly all have early": lambda data: [data.bleeds(100)],
    "an outcome of the first weeks": lambda data: [data.records(data.ids, "bleed", data.index + 20)[::3]],
    "an outcome of the first half year": lambda data: [
        data.records(data.ids, "bleed", data.index + data.rng.integers(1, 180, len(data.ids)))[::3]
    ],
    "records from before entry alone": lambda data: [data.records(data.ids, "visit", data.index - 30)],
    "records that lag by a month": lambda data: [data.visits(40, last=CUT + 700)],
}


@pytest.mark.parametrize("kind", SOUND)
def test_sound_data_pass(kind):
    data = Database(3000)
    assert len(sample_of(data.study(*SOUND[kind](data)))) == 3000


def test_an_outcome_may_pass_from_one_table_to_the_next():
    data = Database(300)
    study = data.study(data.visits(40, last=CUT), outcomes={"y": BLEED | {"in": ["dx", "icd10"]}})
    study["dimensions"]["icd10"] = dimension(data.visits(40, first=CUT))
    assert len(sample_of(study)) == 300


def test_a_washout_before_the_first_record_stops_the_run_and_data_start_settles_it():
    data = Database(1000)
    strays = data.records([1, 2], "visit", data.index[1:3] - 360)
    data.rx = pd.concat([data.rx, data.visits(60, first=0), strays])
    dx = data.bleeds(3650)
    assert day_in_refusal(data.study(dx), r"records of rx begin .* `cohort.data_start`") == pytest.approx(
        0, abs=14
    )
    assert len(sample_of(data.study(dx, cohort={"data_start": "2012-01-01"}))) == sum(data.index >= 365)


def test_a_washout_inside_the_records_passes():
    data = Database(1000)
    data.rx = pd.concat([data.rx, data.visits(60, first=-365)])
    assert len(sample_of(data.study(data.bleeds(3650)))) == 1000
