"""Which files a draft reads, in which role, and what it says of the others."""

import gzip
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.drafting.known_layouts import Layout, layouts
from hdps_duck.drafting.study_file import draft
from hdps_duck.sources.paths import find_files
from hdps_duck.study.yaml_text import parse

PATIENT = "patid\tpracid\tgender\tyob\tregstartdate\tregenddate\tacceptable\tcprd_ddate\n"
OBSERVATION = "patid\tobsid\tobsdate\tmedcodeid\n"


@pytest.fixture
def drafted(tmp_path):
    """Save the files, and give their draft and its settings. Each guess must be what the text says."""

    def drafted(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            content = text if isinstance(text, bytes) else text.encode()
            (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        made = draft(tmp_path, tmp_path / "study.yml")
        study = parse(made.text, "study.yml").data
        for guess in (guess for guess in made.guesses if guess.value is not None):
            assert reduce(getitem, guess.path, study) == guess.value
        assert not (tmp_path / "study.yml").exists()
        return made, study

    return drafted


@pytest.mark.parametrize(
    "layout", [each for each in layouts() if each.dimensions], ids=lambda each: each.name
)
def test_every_layout_gives_valid_settings_that_name_its_own_columns(drafted, layout):
    stems = {"outpatient": "outpatient", "older_procedures": "procedures_2"}
    files = {
        f"{stems.get(name, name)}.csv": ",".join(own.columns) + "\n" for name, own in layout.tables.items()
    }
    made, study = drafted(files)
    assert made.layout == layout.name and list(study["dimensions"]) == list(layout.dimensions)
    for name in ("target", "comparator"):
        study["cohort"]["arms"][name]["codes"] = [name]
    study["outcomes"]["outcome"]["codes"] = ["1"]
    for name, dimension in hdps_duck.load_study(study).dimensions.items():
        header = {*files[dimension.from_].strip().split(","), *dimension.computed}
        assert {dimension.code, dimension.date, *dimension.filter} <= header, name


def test_the_layout_that_the_docs_show_is_one():
    page = (Path(__file__).parents[2] / "docs/init.md").read_text("utf-8")
    layout = Layout.model_validate(parse(page.split("```yml\n")[1].split("```")[0], "init.md").data)
    assert {block["from"] for block in layout.dimensions.values()} < layout.tables.keys()


def test_every_file_is_read_or_has_a_reason(drafted):
    made, study = drafted(
        {
            "dx.csv": "patient_id,code,date\n",
            "dx.csv.gz": "patient_id,code,date\n",
            "visits.csv": "patient_id,ward\n",
            "unlinked.csv": "mrn,code,date\n",
            "empty.csv": "",
            "cut.parquet": "PAR1",
            "windows.csv": "patient_id,code\n1,é\n".encode("cp1252"),
            "old.xls": "x",
            "all.tar.xz": "x",
            "protocol.pdf": "x",
            "fhir/1.json": "{}",
            "results/run.json": "{}",
            "results/covariates.csv": "id,code\n",
        }
    )
    reasons = {
        "dx.csv.gz": "a copy of dx.csv",
        "visits.csv": "no column is named like a code",
        "unlinked.csv": "No column is named like a patient's id",
        "empty.csv": "It is empty",
        "cut.parquet": "not a whole Parquet file",
        "windows.csv": "--encoding cp1252",
        "all.tar.xz": "Unpack it",
        "old.xls": "Save the table as CSV",
        "protocol.pdf": "Its name is not that of a CSV",
        "fhir": "It holds no CSV",
        "results": "the results of a run",
    }
    assert list(study["dimensions"]) == ["dx"] and dict(made.unused).keys() == reasons.keys()
    for file, reason in made.unused:
        assert reasons[file] in reason and f"{file} is not used." in made.text
    assert "TODO: unlinked.csv" in made.text and "TODO: protocol.pdf" not in made.text


@pytest.mark.parametrize(
    "names",
    [
        [
            "x_set1_Extract_Observation_001.txt",
            "x_set1_Extract_Observation_002.txt",
            "x_set2_Extract_Observation_001.txt",
        ],
        ["north [a]/Observation.txt", "south [a]/Observation.txt"],
        ["men_Observation.txt", "women_Observation.txt"],
    ],
)
def test_every_part_is_read(drafted, tmp_path, names):
    parts = {name: f"{OBSERVATION}{number}\t1\t\t1\n" for number, name in enumerate(names)}
    made, study = drafted({"Patient.txt": PATIENT, **parts})
    files = find_files(study["dimensions"]["observations"]["from"], tmp_path)
    assert files == [tmp_path / name for name in names] and not made.unused


@pytest.mark.parametrize("folder", ["", "Observation/"])
def test_a_second_download_does_not_double_the_records(drafted, tmp_path, folder):
    first, second = f"{OBSERVATION}1\t1\t\t1\n", f"{OBSERVATION}2\t1\t\t1\n"
    files = {"Obs_001.txt": first, "Obs_002.txt": second, "Obs_001 (1).txt": first}
    made, study = drafted({folder + name: text for name, text in files.items()} | {"Patient.txt": PATIENT})
    read = find_files(study["dimensions"]["observations"]["from"], tmp_path)
    assert [file.name for file in read] == ["Obs_001.txt", "Obs_002.txt"]
    assert made.unused == [(f"{folder}Obs_001 (1).txt", f"It is a copy of {folder}Obs_001.txt.")]


def test_parts_that_no_pattern_picks_out_are_refused(drafted):
    with pytest.raises(hdps_duck.InputError, match=r"a\.txt and bb\.txt all look like the table observation"):
        drafted({"Patient.txt": PATIENT, "a.txt": OBSERVATION, "bb.txt": OBSERVATION + "1\t1\t\t1\n"})


def test_a_layout_says_what_it_lacks(drafted):
    made, study = drafted(
        {
            "Patient.txt": PATIENT + "1\t1\t1\t1950\t01/02/2001\t03/04/2019\t1\t\n",
            "Observation.txt": OBSERVATION,
            "DrugIssue.txt": "patid\tissuedate\tprodcodeid\n",
        }
    )
    assert (study["enrolment"]["end"], study["cohort"]["study_end"]) == ("regenddate", "2019-04-03")
    assert (
        "TODO: there is no Practice file" in made.text and "no table was found for drug_issues" in made.text
    )
    assert made.unused == [("DrugIssue.txt", "It looks like the table drug_issue, but lacks duration.")]


def test_a_ready_cohort_beside_a_layout_takes_the_place_of_the_arms(drafted):
    cohort = "study_id,index_date,A,Y,time\n1,2015-01-01,0,1,5\n2,2015-01-01,1,0,9\n"
    _, study = drafted({"Patient.txt": PATIENT, "Observation.txt": OBSERVATION, "mine.csv": cohort})
    study = hdps_duck.load_study(study)
    assert (study.cohort.id, study.cohort.treatment, study.cohort.covariates) == (
        "study_id",
        "A",
        ["age", "sex"],
    )
    assert (study.patients.id, study.dimensions["observations"].id) == ("patid", "patid")


def test_an_unknown_layout_with_the_same_habits(drafted):
    _, study = drafted(
        {
            "members_2008.csv": "bene_id,bene_birth_dt,bene_death_dt,sp_state_code\n1,,,\n",
            "members_2009.csv": "bene_id,bene_birth_dt,bene_death_dt,sp_state_code\n2,,,\n",
            "ehr/problems.csv": "Id,START,PATIENT,medcodeid\n",
            "ehr/orders.csv": "subject_id,starttime,drug_code,drug_name\n",
            "icd9.csv": "patient_id,code,date\n",
            "icd10.csv": "patient_id,code,date\n",
        }
    )
    roles = {name: (own["id"], own["code"], own["date"]) for name, own in study["dimensions"].items()}
    assert roles == {
        "problems": ("PATIENT", "medcodeid", "START"),
        "orders": ("subject_id", "drug_code", "starttime"),
        **dict.fromkeys(("icd9", "icd10"), ("patient_id", "code", "date")),
    }
    assert study["dimensions"]["orders"]["labels"]["label"] == "drug_name"
    assert study["deaths"] == {"from": "members_[0-9]*.csv", "id": "bene_id", "date": "bene_death_dt"}


def test_a_cdm_in_a_subfolder_with_its_vocabulary_apart(drafted):
    files = {f"cdm/{name}.csv": f"person_id,{name}_id\n" for name in ("person", "observation_period", "cost")}
    made, study = drafted(
        files | {"athena/CONCEPT.csv": "concept_id\n", "athena/CONCEPT_ANCESTOR.csv": "a\n"}
    )
    assert study["omop"] == {"from": "cdm", "vocabulary": "athena"}
    assert made.unused == [("cdm/cost.csv", "A study reads no such table of a CDM.")]


@pytest.mark.parametrize(
    ("columns", "outcome"),
    [
        ("id,A,Y\n1,0,0\n2,1,1\n", {"event": "Y"}),
        ("id,A,Y,T\n1,0,0,5\n2,1,1,6\n", {"event": "Y", "time": "T"}),
        ("id,A,Y\n1,0,0.1\n2,1,1.5\n3,1,2\n4,0,7\n", {"value": "Y"}),
    ],
)
def test_y_is_an_event_or_a_value(drafted, columns, outcome):
    assert drafted({"data.csv": columns})[1]["outcomes"] == {"Y": outcome}


def test_without_any_codes_the_table_of_people_is_the_cohort(drafted):
    made, study = drafted({"survey.csv": "seqn,qsmk,death,sex\n1,0,0,1\n", "points.csv": "a,y\n1,2\n"})
    blanks = {guess.path: guess.choices for guess in made.guesses if guess.value is None}
    assert study["cohort"]["from"] == "survey.csv" and "patients" not in study
    assert blanks == {("cohort", "treatment"): ["seqn", "qsmk", "death", "sex"], ("cohort", "comparator"): []}


def test_a_cohort_with_a_and_y_runs_as_drafted(drafted, tmp_path):
    random = np.random.default_rng(1)
    codes = pd.DataFrame(random.poisson(0.5, (400, 6)), columns=[f"dx_{code}" for code in range(401, 407)])
    frame = codes.assign(id=range(400), sex=random.integers(0, 2, 400), W1=random.normal(size=400), later=0)
    frame["A"] = (random.random(400) < 0.3 + 0.3 * (frame["dx_401"] > 0)).astype(int)
    frame["Y"] = (random.random(400) < 0.2 + 0.3 * (frame["dx_401"] > 0)).astype(int)
    made, study = drafted({"analytic.csv": frame.to_csv(index=False)})
    assert made.layout == "a ready cohort with columns A and Y" and "patients" not in study
    plain = {
        "cohort": {"from": frame, "id": "id", "treatment": "A", "comparator": 0, "covariates": ["sex", "W1"]},
        "outcomes": {"Y": {"event": "Y"}},
        "dimensions": {"dx": {"from": frame, "wide": list(codes)}},
    }
    found = hdps_duck.run(study | {"folder": tmp_path, "sensitivity": {}}, report=False).estimates
    pd.testing.assert_frame_equal(found, hdps_duck.run(plain, report=False).estimates)
    assert found["estimate"].notna().all() and found["k"].max() > 0
