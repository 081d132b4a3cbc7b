"""A draft for a real layout, once its arms and outcome are filled in, finds what the plain tables give."""

from functools import reduce
from operator import getitem

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.drafting.study_file import draft
from hdps_duck.study.yaml_text import parse
from tests.drafting import shapes

pytestmark = pytest.mark.slow
ANALYSIS = {"k": 15, "numeric_terms": "linear"}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    shapes.simulate(folder := tmp_path_factory.mktemp("simulated"))
    return folder


def filled_in(drafted, folder, shape):
    """The draft with a value for each of its blanks, of which there may be no others."""
    study = parse(drafted.text, "study.yml").data
    blanks = [guess.path for guess in drafted.guesses if guess.value is None]
    for path, codes in zip(blanks, (shape.target, shape.comparator, shape.outcome), strict=True):
        reduce(getitem, path[:-1], study)[path[-1]] = codes
    return study | {"folder": folder, "analysis": ANALYSIS, "sensitivity": {}}


def plain_study(db, shape):
    def read(block):
        return block | {"from": db.sql(block["from"]).to_arrow_table()}

    plain = shape.plain
    arms = {name: {"in": plain["drugs"], "codes": getattr(shape, name)} for name in ("target", "comparator")}
    return {key: read(plain[key]) for key in ("patients", "enrolment", "deaths") if key in plain} | {
        "dimensions": {name: read(block) for name, block in plain["dimensions"].items()},
        "cohort": {"comparator": "comparator", "arms": arms, **plain.get("cohort", {})},
        "outcomes": {"outcome": {"in": plain["events"], "codes": shape.outcome}},
        "analysis": ANALYSIS,
    }


def assert_same(found, expected, table, columns):
    pd.testing.assert_frame_equal(
        getattr(found, table)[columns], getattr(expected, table)[columns], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("write", "name", "unused"),
    [
        (
            shapes.de_synpuf,
            "CMS DE-SynPUF",
            {"DE1_0_2008_to_2010_Inpatient_Claims_Sample_1.zip": "a copy of"},
        ),
        (shapes.cprd_aurum, "CPRD Aurum", {"Study_Extract_Consultation_001.txt": "no clinical code"}),
        (shapes.synthea, "Synthea's CSV files", {"csv/payer_transitions.csv": "who insured"}),
        (
            shapes.mimic_iv,
            "MIMIC-IV",
            {"icu/d_items.csv.gz": "intensive", "icu/icustays.csv.gz": "intensive"},
        ),
        (shapes.sentinel, "the Sentinel Common Data Model", {"encounter.xpt": "their own tables"}),
        (shapes.sentinel_7, "the Sentinel Common Data Model", {"encounter.xpt": "their own tables"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_layout_gives_the_result_of_its_plain_tables(simulated, tmp_path, write, name, unused):
    db = shapes.connect(simulated)
    shape = write(db, tmp_path / "data")
    drafted = draft(tmp_path / "data", tmp_path / "data/study.yml")
    assert drafted.layout == name and dict(drafted.unused).keys() == unused.keys()
    assert all(unused[file] in reason for file, reason in drafted.unused)

    found = hdps_duck.run(filled_in(drafted, tmp_path / "data", shape))
    expected = hdps_duck.run(plain_study(db, shape))
    assert_same(found, expected, "covariates", ["dimension", "code", "level", "selected", "bias"])
    assert_same(found, expected, "estimates", [*expected.estimates.select_dtypes("number")])
    assert found.estimates["estimate"].notna().all()
    labels = found.covariates.set_index("dimension")["label"]
    assert all(labels[[dimension]].notna().all() for dimension in shape.labelled)
