"""Files of definitions: how they may be written, and what is refused."""

import json

import pytest

from hdps_duck.atlas.definitions import Refusal, read_definition
from hdps_duck.atlas.translation import translate
from tests.atlas.definitions import definition, having

ILL = {"ConditionOccurrence": {"CodesetId": 1}}
PLAIN = definition(ILL, sets=[1])


def read(folder, content, encoding="utf-8"):
    (path := folder / "1.json").write_text(
        content if isinstance(content, str) else json.dumps(content), encoding
    )
    translate(found := read_definition(path))
    return found


def nested(depth):
    return (
        {"ConditionOccurrence": {"CorrelatedCriteria": having(nested(depth - 1))}} if depth else {"Death": {}}
    )


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (json.dumps(PLAIN, indent=4, sort_keys=True).replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN, "utf-16"),
        ({"id": 7, "name": "From WebAPI", "expression": PLAIN}, "utf-8"),
        ({"id": 7, "expression": json.dumps(PLAIN)}, "utf-8"),
        (
            PLAIN | {"Title": "Named", "cdmVersionRange": ">=5.0.0", "CensoringCriteria": [], "Newer": None},
            "utf-8",
        ),
    ],
)
def test_the_layout_of_a_file_changes_nothing(tmp_path, content, encoding):
    assert read(tmp_path, content, encoding).digest == read(tmp_path, PLAIN).digest


def test_the_digest_changes_with_the_meaning(tmp_path):
    ending = {"Start": {"Coeff": -1}, "End": {"Coeff": 1}}
    groups = [having(ILL) for _ in range(3)]
    for group, window in zip(groups[1:], (ending, ending | {"UseEventEnd": False}), strict=True):
        group["CriteriaList"][0]["EndWindow"] = window
    variants = [PLAIN, definition(ILL, sets={1: 21}), definition(ILL, limit="First", sets=[1])]
    variants += [PLAIN | {"AdditionalCriteria": group} for group in groups]
    assert len({read(tmp_path, each).digest for each in variants}) == len(variants)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a cohort definition"),
        (json.dumps(PLAIN)[:-20], "not a cohort definition"),
        ("[" * 100_000, "nested too deeply"),
        ({"items": []}, "no `PrimaryCriteria`"),
        ('{"PrimaryCriteria": 1, "PrimaryCriteria": 2}', "same key twice"),
        (definition(), "no entry event"),
        (definition(None), "cannot turn it into SQL"),
        (definition({"Waveform": {}}), "Waveform"),
        (definition(ILL), "uses the concept set 1, and has 0"),
        (definition({"ConditionOccurrence": {"CodesetID": 1}}, sets=[1]), "CodesetID is not a setting"),
        (PLAIN | {"inclusionRules": [{}]}, "inclusionRules is not a setting"),
        (definition(ILL, limit="Earliest", sets=[1]), "'Earliest', not one of first, last, all"),
        (PLAIN | {"AdditionalCriteria": having(ILL) | {"Type": "NONE"}}, "not one of all, any"),
        (definition({"Death": {"Age": {"Value": 1, "Op": "about"}}}), "Unknown operator"),
        (definition({"Death": {"OccurrenceStartDate": {"Value": "2020-13-01", "Op": "gt"}}}), "month"),
        (definition({"Death": {"Gender": [{"CONCEPT_NAME": "FEMALE"}]}}), "has no CONCEPT_ID"),
        (definition({"DrugExposure": {"EffectiveDrugDose": {"Value": 1, "Op": "gt"}}}), "writes no SQL"),
        (
            definition({"DrugExposure": {"OccurrenceEndDate": {"Value": "2020-01-01", "Op": "gt"}}}),
            "the start",
        ),
        (definition({"Specimen": {"SpecimenSourceConcept": 0}}, sets=[0]), "writes no SQL"),
        (definition({"LocationRegion": {}}), "do not have"),
        (definition({"Observation": {"ValueAsString": {"Text": "a\\b", "Op": "contains"}}}), "backslash"),
        (definition(nested(6)), "nested more than 5 deep"),
        (PLAIN | {"InclusionRules": [{"expression": having(ILL)}] * 53}, "the limit is 52"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_would_run_wrong_is_refused(tmp_path, content, message):
    with pytest.raises(Refusal, match=message):
        read(tmp_path, content)
