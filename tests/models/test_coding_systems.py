"""A list that covers only one of its table's coding systems stops the run until the user settles it."""

import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts import cdm
from tests.models.cohorts.claims import claims_study, outcomes_of, read, table

RX = [(patient, "T", 0) for patient in range(1, 7)]
# The codes change on day 100. Patient 1 has an infarction before that, and patient 2 after it.
NINE = [(1, "410.1", 50), *((3, f"78{n}.0", 10 * n) for n in range(6))]
TEN = [(2, "I21.9", 150), *((4, f"R0{n}.0", 140 + 10 * n) for n in range(6))]
NAMED = {"coding": "icd", "system": "system"}


def events(codes, *, old=NINE, new=TEN, systems=("9", "10"), cohort=None, outcome=None, **dimension):
    rows = [(*row, system) for part, system in zip((old, new), systems, strict=True) for row in part]
    study = claims_study(RX, cohort=cohort, outcomes={"y": {"in": "dx", "codes": codes} | (outcome or {})})
    records = table(rows, patient_id="int64", code="string", date="date", system="string")
    study["dimensions"]["dx"] |= {"from": records} | dimension
    return {id_ for id_, (fate, _) in read(study, outcomes_of).items() if fate == "event"}


def undotted(rows):
    return [(patient, code.replace(".", ""), day) for patient, code, day in rows]


@pytest.mark.parametrize(
    "layout",
    [NAMED, {"system": "system"}, {}, {"coding": "icd9"}, {"old": undotted(NINE), "new": undotted(TEN)}],
)
def test_a_list_of_one_revision_stops(layout):
    with pytest.raises(InputError, match=r"outcomes\.y: it has no code of ICD10, .* 7 of the 14 records"):
        events("410*", **layout)
    assert events(["410*", "I21*"], **layout) == {1, 2}


def test_it_is_settled_by_a_setting_a_code_that_nobody_has_or_a_shorter_study():
    with pytest.raises(InputError, match="no code of ICD9"):
        events("I21*", **NAMED)
    assert events("I21*", outcome={"every_system": False}, **NAMED) == {2}
    assert events("I21*", every_system=False, **NAMED) == {2}
    assert events(["410*", "I22*"], **NAMED) == {1}
    assert events("410*", cohort={"follow_up": {"days": 99}}, **NAMED) == {1}


def test_a_history_needs_only_the_systems_of_its_window():
    earlier = [(patient, code, day - 200) for patient, code, day in NINE]
    history = {"histories": {"mi": {"in": "dx", "codes": "410*"}}}
    assert events(["I21*", "412"], old=earlier, cohort=history, **NAMED) == {2}


def test_other_systems_count_unless_they_code_something_else():
    with pytest.raises(InputError, match="no code of SNOMED"):
        events("410*", systems=("Read", "SNOMED"), system="system")
    assert events("410*", systems=("ICD9CM", "CPT4"), system="system") == {1}
    assert events("410*", systems=("ICD9CM", "ATC"), system="system") == {1}


def test_numbers_and_letters_that_are_used_side_by_side_are_no_change_of_revision():
    cpt = [(1, "45378", 50), *((3, f"9921{n}", 40 * n) for n in range(6))]
    hcpcs = [(4, f"J010{n}", 40 * n) for n in range(6)]
    assert events("45378", old=cpt, new=hcpcs) == {1}


def test_a_code_of_either_revision_needs_the_column_of_systems():
    old, new = [*NINE, (5, "V58.6", 20)], [*TEN, (6, "V58.6", 195)]
    with pytest.raises(InputError, match=r"it takes V58\.6, which means one thing in ICD-9"):
        events(["410*", "I21*", "V58.6"], old=old, new=new)
    assert events(["410*", "I21*", "V58.6"], old=old) == {1, 2, 5}


def test_source_concepts_cover_every_vocabulary_of_their_table():
    conditions = [(1, cdm.BLEED, 5, "531", cdm.ICD_ULCER), (2, cdm.DIABETES, 50, "V58", cdm.ICD10_V58)]

    def outcomes(*codes):
        outcome = {"in": "conditions", "codes": list(codes), "match": "source"}
        return read(cdm.omop_study(cdm.cdm_of(conditions=conditions), outcomes={"y": outcome}), outcomes_of)

    with pytest.raises(InputError, match=r"outcomes\.y: it has no code of ICD10"):
        outcomes(cdm.ICD_ULCER)
    assert outcomes(cdm.ICD_ULCER, cdm.ICD10_V58)[2] == ("event", 50)
