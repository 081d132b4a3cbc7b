"""The ready Charlson and Elixhauser scores, against the R package comorbidity."""

import json
from pathlib import Path

import pandas as pd
import pytest

from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from tests.models.cohorts.claims import claims_study, predefined_of, read

REFERENCE = Path(__file__).parents[1] / "reference" / "comorbidity"
PATIENTS = pd.read_csv(REFERENCE / "patients.csv")
SCORES = {
    "charlson": {"in": "dx"},
    "charlson_quan": {"in": "dx", "weights": "quan"},
    "elixhauser": {"in": "dx"},
    "elixhauser_count": {"in": "dx", "weights": "count"},
}


def study(dx, coding, scores=SCORES):
    given = claims_study(
        [(id_, "TC"[id_ % 2], 0) for id_ in {row[0] for row in dx}], dx, cohort={"scores": scores}
    )
    given["dimensions"]["dx"] |= {"coding": coding} if coding else {}
    return given | {"outcomes": {"y": {"death": True}}}


@pytest.mark.parametrize("revision", ["icd9", "icd10"])
@pytest.mark.parametrize("index", ["charlson", "elixhauser"])
def test_every_condition_has_the_codes_that_r_flags(index, revision):
    theirs = json.loads((REFERENCE / "codes.json").read_text(encoding="utf-8"))[index][revision]
    items = load_study(study([], revision)).cohort.scores[index]
    ours = [{code.replace(".", "").removesuffix("*") for code in item.codes} for item in items.values()]
    assert ours == [set(codes.split()) for codes in theirs.values()]


@pytest.mark.parametrize("dotted", [False, True])
@pytest.mark.parametrize("revision", ["icd9", "icd10"])
def test_patients_get_the_scores_that_r_gives(revision, dotted):
    expected = PATIENTS.query("revision == @revision").set_index("patient_id")
    dx = [
        (id_, f"{code[:3]}.{code[3:]}".rstrip(".") if dotted else code, -10)
        for id_, codes in expected.codes.items()
        for code in codes.split()
    ]
    found = read(study(dx, revision), predefined_of)
    pd.testing.assert_frame_equal(found[list(SCORES)], expected[list(SCORES)], check_dtype=False)


def test_records_of_both_revisions_are_each_read_by_their_own():
    """V56 is dialysis in ICD-9, and a road accident in ICD-10."""
    given = study(
        [(1, "V56.0", -10), (2, "V56.0", -10), (3, "I21.0", -10)], "icd", {"charlson": {"in": "dx"}}
    )
    dx = given["dimensions"]["dx"]
    dx |= {"from": dx["from"].append_column("version", [["9", "10", "10"]]), "system": "version"}
    assert read(given, predefined_of).charlson.to_dict() == {1: 2, 2: 0, 3: 1}


def test_the_window_applies_to_every_condition():
    dx = [(1, "410", -400), (1, "428", -40), (1, "2901", -5)]
    scores = {"charlson": {"in": "dx"}, "early": {"in": "dx", "index": "charlson", "window": ["all", -31]}}
    scores["near"] = {"in": "dx", "index": "charlson", "lookback_days": 30}
    assert read(study(dx, "icd9", scores), predefined_of).loc[1, list(scores)].tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("coding", "scores", "message"),
    [
        (None, SCORES, "which ICD revision dx holds"),
        ("icd9", {"frailty": {"in": "dx"}}, "say which score this is"),
        ("icd9", {"charlson": {"in": "dx", "weights": "van_walraven"}}, "are not for charlson"),
    ],
)
def test_a_score_that_cannot_be_made_says_why(coding, scores, message):
    with pytest.raises(InputError, match=message):
        load_study(study([], coding, scores))


@pytest.mark.parametrize(("code", "notes"), [("410", 0), ("999", 1)])
def test_rare_conditions_get_no_note_unless_nobody_has_any(code, notes, caplog):
    read(study([(1, code, -10)], "icd9", {"charlson": {"in": "dx"}}), predefined_of)
    assert sum("scores.charlson" in message for message in caplog.messages) == notes
