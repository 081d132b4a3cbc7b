"""What a written code counts as."""

import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.inline import built, cohort_of, counts_of, ranking_of, records_of, study_of


def codes_of(written, systems=None, **dimension):
    records = records_of(*((1, code) for code in written), system=systems or "")
    counts = counts_of(records, **dimension | ({"system": "system"} if systems else {}))
    return {code: count for (_, code), count in counts.items()}


@pytest.mark.parametrize(
    ("written", "settings", "expected"),
    [
        (
            ["250.00", "25000", "00093015001", " V58\t", "V58", ""],
            {},
            {"250.00": 1, "25000": 1, "00093015001": 1, "V58": 2},
        ),
        (
            ["250.00", "25000", "001.0", "v58"],
            {"coding": "icd9", "truncate": 4},
            {"2500": 2, "0010": 1, "V58": 1},
        ),
        (
            ["E849.0", "e8491", "E850", "250.1"],
            {"coding": "icd9", "truncate": 3},
            {"E849": 2, "E850": 1, "250": 1},
        ),
        (["e11.9", "E119 ", "E11"], {"coding": "icd10", "truncate": 3}, {"E11": 3}),
        (["2.5.5.1", "2.5.1", "2.12", "2"], {"segments": 2}, {"2.5": 2, "2.12": 1, "2": 1}),
        (
            ["290.0", "290.1", "2901", "29"],
            {"truncate": 3, "exclude": ["290.1", "2901*"]},
            {"290": 1, "29": 1},
        ),
        (["2900", "f03.9", "F04"], {"coding": "icd10", "exclude": ["290.0", "F03.*"]}, {"F04": 1}),
        (["a_%", "abc", "c10"], {"exclude": ["a_%*", "C10"]}, {"abc": 1}),
        (["G30z.", "G30Z."], {"coding": "read", "exclude": "G30Z."}, {"G30z.": 1}),
        (["c10", "C10"], {"case_sensitive": False}, {"C10": 2}),
        (["250.1", "251.0", "2"], {"truncate": 3, "exclude_groups": ["250", "25"]}, {"251": 1, "2": 1}),
        ([7, 7, 1234], {"code_type": "integer", "truncate": 2}, {"7": 2, "12": 1}),
    ],
)
def test_codes_are_trimmed_excluded_in_full_and_then_shortened(written, settings, expected):
    assert codes_of(written, **settings) == expected


def test_a_coding_system_keeps_revisions_apart_and_tells_which_e_codes_are_longer():
    written = ["V58.0", "V58", "V580", "E849.0", "E84.9", "V59", "V59"]
    systems = ["9", "ICD-9-CM", "ICD10", "09", "0", "9", "10"]
    codes = codes_of(written, systems, coding="icd", truncate=3, exclude="icd10:V59")
    assert codes == {"ICD9:V58": 2, "ICD10:V58": 1, "ICD9:E849": 1, "ICD10:E84": 1, "ICD9:V59": 1}
    with pytest.raises(InputError, match="system 'B' of codes such as V58 is neither"):
        codes_of(["V58"], ["B"], coding="icd")


@pytest.mark.parametrize(
    ("written", "pair"), [(["G30z", "G30Z"], "G30Z and G30z"), (["e11.9", "E11.0"], "E11 and e11")]
)
def test_codes_that_differ_in_case_alone_ask_which_kind_they_are(written, pair):
    with pytest.raises(InputError, match=f"{pair} differ only in letter case. Set `case_sensitive"):
        codes_of(written, truncate=3)


def test_a_clash_of_case_outside_the_window_changes_nothing():
    assert counts_of(records_of((1, "e11"), (1, "E11", 0), (9, "E11"))) == {(1, "e11"): 1}


@pytest.mark.parametrize(("unmapped", "rest"), [("keep", {"other": 1}), ("drop", {})])
def test_a_map_counts_a_code_once_in_each_group_and_never_brings_back_an_excluded_one(unmapped, rest):
    groups = pd.DataFrame(
        [("combo", "A"), ("combo", "B"), ("COMBO ", "B"), ("plain", "A"), ("study", "A")],
        columns=["code", "group"],
    )
    mapping = {"from": groups, "unmapped": unmapped}
    assert (
        codes_of(["combo", "plain", "study", "other"], map=mapping, exclude="study")
        == {"A": 2, "B": 1} | rest
    )


def test_a_map_keeps_systems_apart_and_must_fit_some_code():
    groups = pd.DataFrame({"code": "V58", "kind": ["9", "10"], "group": ["aftercare", "crash"]})
    mapping = {"from": groups, "system": "kind"}
    assert codes_of(["V58"] * 3, ["9", "9", "ICD10"], coding="icd", map=mapping) == {
        "aftercare": 2,
        "crash": 1,
    }
    with pytest.raises(InputError, match=r"dimensions\.dx\.map: it has a group for none .* such as 0093"):
        codes_of(["0093"], map={"from": groups})


def test_labels_and_chapters_reach_the_ranking_without_multiplying_it():
    labels = pd.DataFrame({"code": ["e11.9", "E119"], "label": ["Diabetes", "T2DM"], "part": "Endocrine"})
    settings = {"coding": "icd10", "labels": {"from": labels, "chapter": "part"}}
    ranking = ranking_of(records_of((1, "E11.9"), (3, "I10")), dimension=settings).sort_values("code")
    assert ranking[["label", "chapter"]].fillna("").to_numpy().tolist() == [
        ["Diabetes", "Endocrine"],
        ["", ""],
    ]


def test_quotes_and_templates_in_names_and_codes_stay_text():
    odd = """it's "{{ 7 * 7 }}" {% x %} \\ -- ; <b>"""
    records = records_of((1, odd), (2, odd + "!")).rename(columns={"code": odd}).assign(kind=odd)
    dimension = {
        "from": records,
        "date": "date",
        "code": odd,
        "exclude": odd + "!",
        "filter": {"kind": [odd]},
    }
    study = study_of(
        None,
        cohort_of([odd, odd, "C", "C"], **{odd: [1, 2, 3, 4]}),
        cohort={"targets": [odd], "covariates": [odd]},
        dimensions={odd: dimension},
        outcomes={odd: {"event": "event"}},
    )
    with built(study) as warehouse:
        sample = warehouse.sample(odd, odd)
        assert sample.candidates.ranking(study.analysis)[["dimension", "code"]].to_numpy().tolist() == [
            [odd, odd]
        ]
        assert list(sample.predefined) == [odd]


def test_fifty_thousand_codes_each_get_their_own_count():
    records = pd.DataFrame({"patient_id": 1, "code": [f"c{number}" for number in range(50_000)]})
    assert counts_of(records, date=None) == {(1, code): 1 for code in records.code}
