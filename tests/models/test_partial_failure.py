"""A table that fails for one arm or for many records stops the run. Sparse tables and chance do not."""

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from tests.models.cohorts.claims import claims_study, entries_of, read, table
from tests.models.inline import cohort_of, counts_of, records_of, study_of

IDS = range(1, 201)
COHORT = cohort_of("TC" * 100)  # The target arm has the odd ids.
RX = [(id_, "T" if id_ % 2 else "C", 0) for id_ in IDS]


def records(ids, codes="abc", days=1):
    return records_of(*((id_, code, days) for id_ in ids for code in codes))


@pytest.mark.parametrize(
    "given",
    [
        records(IDS[1::2]),
        records([*IDS[1::2], *IDS[:100:2]]),
        pd.concat([records(IDS[1::2]), records(IDS[::2], days=4000)]),
    ],
    ids=["no record", "half of the records", "other dates"],
)
def test_a_dimension_that_fails_for_one_arm_stops(given):
    with pytest.raises(
        InputError, match=r"dx: only (0|50)% of the patients of the arm T .* `every_arm: false`"
    ):
        counts_of(given, COHORT)
    assert counts_of(given, COHORT, every_arm=False)[2, "a"] == 1


@pytest.mark.parametrize(
    "ids",
    [IDS[1:20:2], [*IDS[1:120:2], *IDS[:30:2]], range(1, 5000), range(1, 5000, 7)],
    ids=["a few, by chance in one arm", "strong confounding", "a whole database", "a sparse whole database"],
)
def test_sound_tables_pass(ids):
    assert {id_ for id_, _ in counts_of(records(ids), COHORT)} == set(ids) & set(IDS)


def test_chance_in_a_small_study_passes():
    assert len(counts_of(records(range(1, 7)), cohort_of("TTTTTTCCCCCC"))) == 6 * 3


@pytest.mark.parametrize(
    ("spell", "respell", "message"),
    [
        (int, lambda id_: id_ + 9000, "only 120 of its 200 ids are among the cohort's 200"),
        (int, "P{}".format, "240 of its 600 rows have no id, or one of another kind"),
        ("ab-{}".format, "AB{}".format, "80 patients are in it only under another spelling .* AB121"),
    ],
)
def test_ids_that_fail_in_both_arms_stop(spell, respell, message):
    cohort = COHORT.assign(patient_id=list(map(spell, IDS)))
    given = records([str(spell(id_) if id_ <= 120 else respell(id_)) for id_ in IDS])
    with pytest.raises(InputError, match=message):
        counts_of(given, cohort)
    assert len(counts_of(given, cohort, min_matched=0)) == 120 * 3


@pytest.mark.parametrize("unmapped", ["keep", "drop"])
def test_a_map_that_fails_for_one_arm_stops(unmapped):
    given = pd.concat([records(IDS, "a"), records(IDS[::2], "z")])
    mapping = {"from": pd.DataFrame({"code": ["a"], "group": "g"}), "unmapped": unmapped}
    with pytest.raises(
        InputError, match=r"dx\.map: it has a group for only 100 of the 200 records of the arm T"
    ):
        counts_of(given, COHORT, map=mapping)
    assert counts_of(given, COHORT, map=mapping | {"min_mapped": 0})[1, "g"] == 1
    assert counts_of(given[:230], COHORT, map=mapping)[1, "g"] == 1


def test_many_undated_records_stop():
    given = pd.concat([records(IDS), records(IDS[:40], "z", None)])
    with pytest.raises(
        InputError, match=r"20 of the 320 records of the arm C have no date.* `undated: drop`"
    ):
        counts_of(given, COHORT)
    assert len(counts_of(given, COHORT, undated="drop")) == 600
    study = claims_study(RX, [(id_, "bleed", 5 if id_ > 6 else None) for id_ in IDS[:30]])
    with pytest.raises(InputError, match=r"outcomes\.y: 6 of the 30 patients .* without a date"):
        read(study, entries_of)
    study["dimensions"]["dx"]["undated"] = "drop"
    assert len(read(study, entries_of)) == 200


def test_a_table_of_outcomes_that_lacks_one_arm_stops():
    with pytest.raises(
        InputError, match=r"dimensions\.dx: only 0% of the patients of the arm T have a record"
    ):
        read(claims_study(RX, [(id_, "cough", -5) for id_ in IDS[1::2]]), entries_of)


@pytest.mark.parametrize("key", ["patients", "enrolment"])
def test_patients_and_enrolment_hold_most_of_each_arm(key):
    study = claims_study(RX, bare=True)
    whole = study[key]["from"]
    study[key]["from"] = whole.filter([id_ % 2 == 0 or id_ > 60 for id_ in IDS])
    with pytest.raises(
        InputError, match=rf"{key}: only 70 of the 100 patients of the arm T .* `min_matched: 0`"
    ):
        read(study, entries_of)
    study[key]["min_matched"] = 0
    assert len(read(study, entries_of)) == 170
    study[key] = study[key] | {"from": whole[20:], "min_matched": 0.8}
    assert len(read(study, entries_of)) == 180


def test_deaths_fail_by_arm_or_by_ids_and_not_by_being_few(caplog):
    def entered(ids, day=500):
        return len(read(claims_study(RX, [(1, "bleed", 5)], deaths=[(id_, day) for id_ in ids]), entries_of))

    with pytest.raises(InputError, match="deaths: only 0% of the patients of the arm T have a date of death"):
        entered(IDS[1:60:2])
    with pytest.raises(InputError, match="deaths: none of its 30 ids is a patient's"):
        entered(range(5000, 5030))
    assert entered([2, 4, 6, *range(5000, 6000)]) == entered(IDS, None) == entered([]) == 200
    assert not caplog.messages


def test_check_reports_a_dimension_that_fails_for_one_arm():
    (problem,) = hdps_duck.check(study_of(records(IDS[1::2]), COHORT)).problems
    assert problem.startswith("dimensions.dx: only 0% of the patients of the arm T")


def test_a_pattern_names_further_columns_of_codes():
    claims = table(
        [(1, "a", "b", "c", -1)], patient_id="int64", dx1="string", dx2="string", DX3="string", date="date"
    )
    assert counts_of(claims, code="dx1", other_codes="dx*") == {(1, code): 1 for code in "abc"}
    with pytest.raises(InputError, match=r"other_codes: no column matches 'px\*'"):
        counts_of(claims, code="dx1", other_codes="px*")
