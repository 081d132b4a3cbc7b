"""A reversal cancels its original wherever records are read, and is never a record itself."""

import random
from collections import Counter

import pyarrow as pa
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts import cdm
from tests.models.cohorts.claims import (
    building,
    claims_study,
    counts_of,
    entries_of,
    outcomes_of,
    predefined_of,
    read,
    table,
)
from tests.models.inline import counts_of as counted
from tests.models.inline import records_of


def test_a_reversed_dispensing_starts_no_arm():
    rx = [(1, "T", 0, 30), (1, "T", 0, -30), (1, "C", 2, 30)]  # on the same day
    rx += [(2, "T", 0, 30), (2, "T", 9, -30), (2, "C", 20, 30)]  # reversed later
    rx += [(3, "T", 0, 30), (3, "T", 0, -30), (3, "T", 0, 30)]  # billed again at once
    rx += [(4, "T", 0, 30), (4, "T", 3, -30), (4, "T", 5, 30)]  # billed again later
    rx += [(5, "T", 0, -30), (5, "C", 7, 30), (6, "T", 0, -30)]  # no original
    study = claims_study(rx)
    assert read(study, entries_of) == {1: ("C", 2), 2: ("C", 20), 3: ("T", 0), 4: ("T", 5), 5: ("C", 7)}
    study["dimensions"]["rx"]["reversals"] = "keep"
    assert read(study, entries_of)[6] == ("T", 0)


def test_supply_rules_counts_and_outcomes_lose_reversed_claims():
    rx = [(1, "T", 0, 30), (1, "T", 25, 90), (1, "T", 26, 30), (1, "T", 28, -90), (2, "C", 0, 30)]
    rx += [(1, "statin", -9, 30), (1, "statin", -9, 30), (1, "statin", -8, -30)]
    rx += [(2, "statin", -9, 30), (2, "statin", -9, -30), (2, "insulin", 5, 30), (2, "insulin", 6, -30)]
    cohort = {
        "covariates": [],
        "histories": {"statin": {"in": "rx", "codes": "statin"}},
        "utilisation": {"fills": {"in": "rx"}},
        "follow_up": {"design": "as_treated", "grace_days": 0, "default_supply_days": 30},
    }
    study = claims_study(rx, cohort=cohort, outcomes={"y": {"in": "rx", "codes": "insulin"}})
    study["dimensions"]["again"] = {"from": study["dimensions"]["rx"]["from"], "date": "date"}
    with building(study) as warehouse:
        assert outcomes_of(warehouse) == {1: ("none", 26 + 29), 2: ("none", 29)}
        assert predefined_of(warehouse).to_dict("list") == {"statin": [1, 0], "fills": [1, 0]}
        assert counts_of(warehouse) == {(1, "again", "statin"): 1}


@pytest.mark.parametrize("settings", [{"quantity": "amount"}, {}])
def test_a_quantity_or_an_unnamed_column_of_supply_shows_reversals(settings):
    signed = {"amount" if settings else "DAYS_SUPLY_NUM": [30, -30, 30]}
    records = records_of((1, "a", 5), (1, "a", 4), (2, "a", 5), **signed)
    assert counted(records, **settings) == {(2, "a"): 1}


def test_counts_agree_with_a_stack_of_claims():
    draw = random.Random(1)
    rows = [
        (draw.randint(1, 4), draw.choice("abcde"), draw.randint(-3, 12), draw.choice([1, 1, 2, 3, -1, -2]))
        for _ in range(300)
    ]
    stacks = {}
    for patient, code, days_before, count in sorted(rows, key=lambda row: (-row[2], row[3] < 0)):
        stack = stacks.setdefault((patient, code), [])
        stack[:] = stack + [days_before] * count if count > 0 else stack[:count]
    expected = Counter(key for key, stack in stacks.items() for day in stack if 1 <= day <= 8)
    records = records_of(*(row[:3] for row in rows), n=[row[3] for row in rows])
    assert counted(records, count="n", lookback_days=8) == expected


def test_negative_values_that_reverse_nothing_stop_until_they_are_explained(caplog):
    study = claims_study([(patient, "T", 0, -99) for patient in range(1, 11)])
    with pytest.raises(InputError, match=r"dimensions\.rx: 10 rows have a negative supply .* only 0 reverse"):
        read(study, entries_of)
    study["dimensions"]["rx"]["reversals"] = "keep"
    assert len(read(study, entries_of)) == 10
    study["dimensions"]["rx"]["reversals"] = "cancel"
    assert read(study, entries_of) == {}
    assert "10 of its 10 reversals follow no claim" in caplog.text


def test_every_column_of_codes_is_reversed():
    rows = [(1, "a", "b", -5, 1), (1, "a", "b", -4, -1), (1, "b", None, -3, 1)]
    study = claims_study([(1, "T", 0)])
    claims = table(rows, patient_id="int64", dx1="string", dx2="string", dx_date="date", n="int64")
    study["dimensions"]["lines"] = {"from": claims, "other_codes": "dx*", "date": "dx_date", "count": "n"}
    assert read(study, counts_of) == {(1, "lines", "b"): 1}


def test_a_negative_supply_in_a_cdm_is_a_reversal():
    tables = cdm.cdm_of([(2, cdm.TARGET, 1), (1, 31, -5), (1, 31, -4), (3, 31, -5)])
    drugs = tables["drug_exposure"].drop_columns("days_supply")
    tables["drug_exposure"] = drugs.append_column("days_supply", pa.array([10] * 5 + [-10, 30, -30, 30]))
    with building(cdm.omop_study(tables)) as warehouse:
        assert list(entries_of(warehouse)) == [1, 3, 4]
        assert counts_of(warehouse) == {(3, "drugs", str(cdm.STATIN)): 1}
