import duckdb
import pytest

import hdps_duck
from hdps_duck import cli
from hdps_duck.simulation import Scenario, write_simulation
from hdps_duck.study.yaml_text import parse


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Save the files under data/, draft a study of `path`, and give its text."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()

    def init(files, path="data", *options):
        for name, text in files.items():
            (tmp_path / "data" / name).write_text(text, "utf-8")
        with pytest.raises(SystemExit) as stopped:
            cli.main(["init", path, *options])
        assert stopped.value.code == 0
        return (tmp_path / "study.yml").read_text("utf-8")

    return init


def test_the_draft_of_a_ready_cohort_runs_as_it_is(init, tmp_path):
    write_simulation(Scenario(patients=600, arms={"A": 1, "B": 2}), tmp_path / "data", "csv")
    text = init({})
    study = hdps_duck.load_study("study.yml")
    assert (study.cohort.comparator, study.cohort.covariates) == ("B", ["age", "female", "year"])
    assert study.outcomes["outcome"].time == "followup_days"
    assert {name: (own.date, own.labels.from_) for name, own in study.dimensions.items()} == {
        name: ("event_date", f"{name}_labels.csv") for name in ("dx", "lab", "rx")
    }
    assert "known at entry: diabetes" in text
    assert hdps_duck.select(study).covariates["selected"].any()


def test_untidy_names_parts_and_domains(init):
    text = init(
        {
            "Study Cohort.csv": "Extract\nPatID;Index Date;Exposed;Died;FU days;Sex;#x: {\n"
            "1;;1;;;;\n2;;1;;;;\n3;;0;;;;\n",
            "claims_2015.csv": "patid,domain,zip_code,icd_code,svc_date\n1,dx,,,\n",
            "claims_2016.csv": "patid,domain,zip_code,icd_code,svc_date\n1,'px: {{ a }},,,\n",
            "broken.parquet": "PAR1",
            "sites.csv": "site,town\n",
            "lab.csv": "patid,test,taken\n",
        }
    )
    study = hdps_duck.load_study("study.yml")
    assert (study.cohort.id, study.cohort.index_date, study.cohort.comparator) == ("PatID", "Index Date", "0")
    assert list(study.dimensions) == ["'px: {{ a }}", "dx", "lab"]
    assert study.dimensions["lab"].date == "TODO"  # left out, it would let later records in
    dx = study.dimensions["dx"]
    assert (dx.from_, dx.code, dx.filter) == ("claims_[0-9]*.csv", "icd_code", {"domain": ["dx"]})
    assert "TODO: broken.parquet is not used. It does not open: this is not a whole Parquet file" in text
    assert "# sites.csv is not used. No column is named like a patient's id" in text


EXTRACT = {
    "eligibility.csv": "MEMBER_ID,ELIG_START,ELIG_END\n",
    "medical_claims.csv": "MEMBER_ID,SVC_DT,DIAG1,DIAG2,DIAG10,POS\n",
    "fills.txt": "MEMBER_ID|FILL_DT|ATC\n",
    "ops.csv": "MEMBER_ID,OPCS\n",
}


def test_an_insurers_extract_loses_no_table(init, tmp_path, capsys):
    (tmp_path / "data/members.csv").write_text("MEMBER_ID,DOB,DOD,AREA\n1,,,Québec\n", "cp1252")
    init(EXTRACT)
    assert "members.csv is not used. It does not open: this is not UTF-8" in capsys.readouterr().err
    (tmp_path / "study.yml").unlink()
    text = init({}, "data", "--encoding", "cp1252")
    study = hdps_duck.load_study(parse(text.replace("codes: []", "codes: [1]"), "").data)
    claims = study.dimensions["medical_claims"]
    assert (claims.code, claims.other_codes, claims.encoding) == ("DIAG1", ["DIAG2", "DIAG10"], None)
    assert (study.patients.encoding, study.deaths.encoding) == ("cp1252", "cp1252")
    assert (study.cohort.arms["target"].in_, study.outcomes["outcome"].in_) == (["fills"], ["medical_claims"])
    assert "TODO: ops.csv is not used. It has patient ids, but no column is named like a code" in text


def test_numbered_regions_are_categories_and_a_time_waits_for_its_event(init):
    draft = parse(init({"study.csv": "id,arm,age,region,bleed,fu_days\n1,A,70,3,0,9\n"}), "").data
    assert draft["cohort"]["categorical"] == ["region"]
    assert draft["outcomes"]["outcome"]["time"] == "fu_days"


@pytest.mark.parametrize("form", ["claims", "omop"])
def test_a_draft_that_builds_its_cohort_lacks_only_the_codes(init, tmp_path, form):
    write_simulation(Scenario(patients=200, form=form), tmp_path / "data", "parquet")
    (tmp_path / "data/cohort.parquet").unlink()
    text = init({}, "data/cdm" if form == "omop" else "data")
    with pytest.raises(hdps_duck.InputError, match=r"line \d+: cohort.arms.target: .*`codes`"):
        hdps_duck.load_study("study.yml")
    (tmp_path / "study.yml").write_text(text.replace("codes: []", "codes: [1]"), "utf-8")
    study = hdps_duck.load_study("study.yml")
    if form == "omop":
        assert (study.folder / study.omop.from_ / "person.parquet").exists() and "Its cohorts:" in text
    else:
        assert (study.patients.birth_date, study.enrolment.end) == ("birth_date", "end_date")
        assert (study.deaths.date, study.cohort.arms["target"].in_) == ("death_date", ["rx"])


def test_a_cdm_in_a_duckdb_file(init, tmp_path):
    with duckdb.connect(tmp_path / "data/site.duckdb") as own:
        own.execute("create schema cdm; create table cdm.PERSON (PERSON_ID int)")
        own.execute("create table cdm.observation_period (person_id int)")
    draft = parse(init({}, "data/site.duckdb"), "").data
    assert (draft["folder"], draft["database"], draft["omop"]) == ("data", "site.duckdb", "cdm")


@pytest.mark.parametrize(
    ("path", "out", "message"),
    [("data", "mine.yml", "never overwritten"), ("data", "a.yml", "holds no"), ("dta", "a.yml", "no such")],
)
def test_refusals(init, tmp_path, capsys, path, out, message):
    (tmp_path / "mine.yml").write_text("mine", "utf-8")
    with pytest.raises(SystemExit) as stopped:
        cli.main(["init", path, "--out", out])
    assert stopped.value.code == 2 and message in capsys.readouterr().err
    assert [(file.name, file.read_text("utf-8")) for file in tmp_path.glob("*.yml")] == [("mine.yml", "mine")]
