"""A list, exclusion, map or label file finds a code however national data spell it, or stops."""

import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import building, claims_study, predefined_of, read, table
from tests.models.inline import counts_of, ranking_of, records_of


def taken(recorded, listed, without=(), **dimension):
    """The recorded codes that a list takes. `SYSTEM:` before a recorded code fills the column of systems."""
    rows = [(1, code.rpartition(":")[2], -1, code.rpartition(":")[0]) for code in recorded.split()]
    history = {"in": "dx", "codes": listed.split(), "except": list(without)}
    study = claims_study([(1, "T", 0)], cohort={"histories": {"h": history}})
    records = table(rows, patient_id="int64", code="string", date="date", system="string")
    study["dimensions"]["dx"] |= {"from": records} | dimension
    with building(study) as warehouse:
        members = warehouse.table("hdps_list_members").query("list_key == 3")
    return {f"{row.code_system}:{row.raw_code}".lstrip(":") for row in members.itertuples()}


def counted(recorded, **dimension):
    return {
        code: n
        for (_, code), n in counts_of(records_of(*((1, c) for c in recorded.split())), **dimension).items()
    }


@pytest.mark.parametrize(
    ("coding", "listed", "same", "other"),
    [
        ("icd9", "290* 331.0", "2900 29040 3310 331.0 331,0", "3311 33.10"),
        ("icd9", "410*", "410.1 41001", "41.01 41.04 4.10"),
        ("icd9", "041.01 008.45 042", "41.01 041.01 04101 8.45 42", "410.1 4101 845 420"),
        ("icd9", "250.1", "250.1 2501", "25.01 2.501"),
        ("icd9", "038.9 V58.61 E849.0", "0389 v5861 E8490", "389 V586 E849"),
        ("icd9", "41* 0309 00.66", "41.01 3.09 0.66", "36.01 30.9 66.0"),
        ("icd9", "41.01 3.09", "4101 0309", "3601 309"),
        ("icd9_procedures", "41.01", "4101", "99213"),
        ("icd9_diagnoses", "41.01", "41.01", "4101"),
        ("icd10", "I10 G63.2 E114 I21.-", "I10X I10- I10.X i10 G63.2* E11.4† E11.4+ I21.0 I219", "I109 I22"),
        ("icd10", "I21.0 T36.0X1A", "I210 T360X1A", "I21 T360X2A"),
        ("atc", "C09AA02", "c09aa02", "C09AA03"),
        ("read", "G30 G30z", "G30.. G30 G30z.", "G301. G30Z."),
        ("ndc", "00093015001", "0093-0150-01 00093-0150-01 93015001 0093015001", "00093015010"),
        ("ndc", "50090-123-01 60505267109", "50090012301 60505-2671-9", "50090123001"),
        ("ndc", "0093-0150* 50090-123*", "00093015001 50090012301", "50090123001"),
        ("exact", "331.0 585", "331.0", "3310 585.3"),
        (None, "410*", "410.1", "41.01"),
        (None, "12 1 45", "12", "7 120 123 450"),
        (None, "2.12* 2.5*", "2.12 2.5.5", "2.1.2 21.2"),
    ],
)
@pytest.mark.slow
def test_a_list_takes_every_spelling_of_its_codes_and_no_other_code(coding, listed, same, other):
    assert taken(f"{same} {other}", listed, coding=coding) == set(same.split())


@pytest.mark.parametrize(
    ("coding", "listed", "recorded", "missed"),
    [
        (None, "290* 331.0", "2900 3310", "3310"),
        (None, "3310", "3310 331.0", "331.0"),
        (None, "041*", "410.1 41.01", "41.01"),
        (None, "I21* I10", "I219 I10X", "I10X"),
        (None, "G30", "G30.. G301.", "G30.."),
        (None, "0093-0150-01", "00093015001", "00093015001"),
        (None, "000930150*", "93015001 50090012301", "93015001"),
        (None, "6050526719", "60505267109", "60505267109"),
        (None, "250.0*", "250 250.01 401.9", "250"),
        ("icd9", "401.9 250.10", "250.1 401.9", "250.1"),
        ("icd9", "250.1 250.11", "250.10 250.11", "250.10"),
        ("icd9", "038.9 410*", "389 41001", "389"),
        ("icd9", "389 41001", "0389 41001", "0389"),
        ("icd9", "41.01", "4101 99213", "4101"),
        ("icd10", "E11.3", "E113 E113D", "E113D"),
        ("icd10", "I21*", "DI219", "DI219"),
        ("read", "G30..", "G30..00", "G30..00"),
        ("ndc", "5009012301", "50090012301", "50090012301"),
    ],
)
@pytest.mark.slow
def test_a_code_that_is_missed_through_its_spelling_stops_until_it_is_settled(
    coding, listed, recorded, missed
):
    with pytest.raises(InputError, match=rf"histories\.h: the code .* that have {missed}, which looks like"):
        taken(recorded, listed, coding=coding)
    assert missed not in taken(recorded, listed, [missed], coding=coding)


@pytest.mark.parametrize(
    ("listed", "recorded"), [("401 585", "401 585.3"), ("C09A", "C09AA02"), ("000930150", "00093015001")]
)
def test_a_forgotten_star_stops(listed, recorded):
    with pytest.raises(InputError, match=rf'Write "{listed.split()[-1]}\*" to take in the longer codes'):
        taken(recorded, listed)


def test_an_exception_that_is_spelt_otherwise_stops():
    with pytest.raises(InputError, match=r"the code 250\.8\* does not match .* 25080"):
        taken("25000 25080", "250*", ["250.8*"])


@pytest.mark.parametrize("coding", ["icd9", None])
def test_undotted_diagnoses_without_their_leading_zeros_stop(coding):
    with pytest.raises(InputError, match=r"lost their leading zeros.* as short as 42"):
        taken("42 4101 41001 V586", "410*", coding=coding)


def test_e_and_v_codes_stay_in_their_revision():
    mixed = {"coding": "icd", "system": "system", "every_system": False}
    recorded = "9:E849 9:V586 10:E849 10:V586"
    assert taken(recorded, "E84.9 ICD-9:V58*", **mixed) == {"10:E849", "9:V586"}
    with pytest.raises(InputError, match=r"V58\* matches records in both .* Write ICD9:V58\*"):
        taken(recorded, "V58*", **mixed)
    with pytest.raises(InputError, match="procedures of ICD9Proc and the diagnoses of ICD9CM"):
        taken("ICD9Proc:41.01 ICD9CM:410.1", "410*", **mixed)


def test_a_system_is_found_under_another_spelling_of_its_name():
    assert taken("ICD9CM:410 ICD10CM:I21", "ICD-9:410 icd10:I21", system="system") == {
        "ICD9CM:410",
        "ICD10CM:I21",
    }


def test_spellings_of_one_code_are_one_covariate_and_one_distinct_code():
    assert counted("41.01 041.01 410.1", coding="icd9", truncate=3) == {"041": 2, "410": 1}
    assert counted("41.01 36.01 3.09", coding="icd9", truncate=2) == {"41": 1, "36": 1, "03": 1}
    cohort = {"covariates": [], "utilisation": {"codes": {"in": "dx", "count": "codes"}}}
    study = claims_study([(1, "T", 0)], [(1, code, -1) for code in ("I10", "I10X", "E11.9")], cohort=cohort)
    study["dimensions"]["dx"]["coding"] = "icd10"
    assert list(read(study, predefined_of).codes) == [2]


def test_an_exclusion_removes_what_would_count_as_its_code_or_stops():
    assert counted("250 250.00 251.1", truncate=3, exclude="250") == {"251": 1}
    assert counted("250 250.00", truncate=3, exclude="250", coding="exact") == {"250": 1}
    assert counted("2.12.1 2.5.1", segments=2, exclude="2.12") == {"2.5": 1}
    assert counted("41.01 410.1", coding="icd9", truncate=4, exclude_groups="041.0") == {"4101": 1}
    with pytest.raises(
        InputError, match=r"dx\.exclude: no record of dx has the code 250, but some have 250\.00"
    ):
        counted("250.00 251.1", exclude="250")
    with pytest.raises(InputError, match=r"dx\.exclude: the code 331\.0 does not match"):
        counted("3310 2900", exclude="331.0")
    groups = {"from": pd.DataFrame({"code": ["a1", "b1"], "group": ["C09A", "C08C"]})}
    with pytest.raises(InputError, match=r"names a group of the map.* `exclude_groups`"):
        counted("a1 b1", map=groups, exclude="C09A")
    assert counted("a1 b1", map=groups, exclude_groups="c09a") == {"C08C": 1}


def test_a_map_finds_other_spellings_or_stops():
    def mapping(*codes):
        return {"from": pd.DataFrame({"code": codes, "group": "g"}), "unmapped": "drop"}

    assert counted("00093015001 50090012301", coding="ndc", map=mapping("93015001", "50090-123-01")) == {
        "g": 2
    }
    for lost in ("252.2", "25220"):
        with pytest.raises(InputError, match=rf"dx\.map: the code {lost} does not match .* 252\.20"):
            counted("250.00 251.11 252.20", map=mapping("250.00", "251.11", lost))


def test_groups_that_differ_in_case_are_treated_as_codes_are():
    mapping = {"from": pd.DataFrame({"code": ["a1", "b1"], "group": ["Statin", "statin"]})}
    with pytest.raises(InputError, match="Statin and statin differ only in letter case"):
        counted("a1 b1", map=mapping)
    assert counted("a1 b1", map=mapping, case_sensitive=False) == {"Statin": 2}
    assert counted("a1 b1", map=mapping, case_sensitive=True) == {"Statin": 1, "statin": 1}


def test_labels_are_found_or_stop_and_a_file_that_fits_nothing_gets_a_note(caplog):
    def labels_of(recorded, listed, **dimension):
        labels = {"from": pd.DataFrame({"code": [listed], "label": "name"})}
        return list(
            ranking_of(records_of((1, recorded)), dimension=dimension | {"labels": labels}).label.dropna()
        )

    assert labels_of("04101", "41", coding="icd9", truncate=3) == ["name"]
    assert labels_of("G301.", "G30..", coding="read", truncate=3) == ["name"]
    assert labels_of("0093-0150-01", "000930150", coding="ndc", truncate=9) == ["name"]
    with pytest.raises(InputError, match=r"dx\.labels: the code E11\.9 does not match"):
        labels_of("E119", "E11.9")
    with pytest.raises(InputError, match=r"dx\.labels: the code 250\.1 does not match"):
        labels_of("250.10", "250.1")
    assert not caplog.messages
    assert labels_of("001.0", "001") == []
    assert labels_of("E119", "J45") == []
    assert "dimensions.dx.labels: it names none of the dimension's codes, such as E119" in caplog.text


def test_the_names_of_the_study_drugs_leave_the_words_of_notes():
    arms = {"warfarin": {"in": "rx", "codes": "T"}, "new_drug": {"in": "rx", "codes": ["C", "apixa*"]}}
    study = claims_study(
        dx=[(901, "a Warfarin", 0), (902, "Apixaban", 0)], cohort={"arms": arms, "comparator": "warfarin"}
    )
    study["dimensions"]["notes"] = {"from": study["dimensions"]["dx"]["from"], "text": "code", "date": "date"}
    with building(study) as warehouse:
        assert list(warehouse.table("hdps_codes").code) == ["a"]
