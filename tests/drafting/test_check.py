import re

import pytest

from hdps_duck import cli

COHORT = "patient_id,index_date,treatment,died\n1,2015-06-01,[b]A,1\n2,2015-06-01,[b]A,0\n3,2015-06-01,B,1\n"
DX = "patient_id,code,day\n1,401,2015-05-31\n1,401,2015-06-01\n2,250,2015-01-01\n"
DX += "3,401,2010-01-01\n9,401,2015-01-01\n"
STUDY = """\
cohort: {from: cohort.csv, comparator: B}
outcomes: {death: {event: died}}
dimensions:
  dx: {from: dx.csv, date: day, map: {from: map.csv}}
"""


@pytest.fixture
def check(tmp_path, capsys):
    """The exit status, output and errors of `check`, which must leave the folder as it was."""

    def check(study=STUDY, **changed):
        files = {"cohort": COHORT, "dx": DX, "map": "code,group\n401,pressure\n"} | changed
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text, "utf-8")
        (tmp_path / "study.yml").write_text(study, "utf-8")
        with pytest.raises(SystemExit) as stopped:
            cli.main(["check", str(tmp_path / "study.yml")])
        assert len(list(tmp_path.iterdir())) == len(files) + 1
        printed = capsys.readouterr()
        return stopped.value.code, re.sub(" +", " ", printed.out), printed.err

    return check


def test_records_are_counted_by_arm(check):
    status, out, _ = check()
    assert status == 0 and "No problem found" in out
    # read; then matched, undated, in the window, excluded and unmapped
    assert " dx 5 B 1 0 0 0 0 2010-01-01 to 2010-01-01" in out
    assert " [b]A 3 0 2 0 1 2015-01-01 to 2015-06-01" in out


def test_faulty_dimensions_are_all_named_and_the_rest_still_counted(check):
    more = "  rx: {from: absent.csv}\n  px: {from: px.csv, date: day}\n  lab: {from: lab.csv}\n"
    status, out, errors = check(STUDY + more, px=DX.replace("01-01", "13-01"), lab="patient_id,code\n77,K\n")
    assert status == 2 and " dx 5 B " in out
    assert re.findall(r"^- dimensions\.(\w+)", errors, re.MULTILINE) == ["rx", "px", "lab"]


def test_a_fault_in_the_cohorts_values_comes_with_those_of_other_files(check):
    status, _, errors = check(cohort=COHORT + "3,2015-06-01,B,0\n", map="code\n401\n")
    assert status == 2 and "2 problems" in errors
    assert "no column 'group'" in errors and "- cohort" in errors
