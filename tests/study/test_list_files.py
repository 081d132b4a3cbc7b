"""Code lists that are files."""

import pandas as pd
import pytest
import yaml

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.simulation import simulate
from hdps_duck.study.loading import load_study


@pytest.fixture
def loaded(tmp_path):
    def load(content, codes="list.csv", **blocks):
        if content is not None:
            (tmp_path / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        study = {
            "cohort": {"from": "c.csv", "comparator": "A", "histories": {"h": {"in": "dx", "codes": codes}}},
            "outcomes": {"y": {"event": "y"}},
            "dimensions": {"dx": {"from": "dx.csv", "date": "date"}},
        }
        for name, block in blocks.items():
            study[name] = study.get(name, {}) | block
        (tmp_path / "study.yml").write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
        return load_study(tmp_path / "study.yml")

    return load


@pytest.mark.parametrize(
    "content",
    [
        "code,term\n250.00,Diabetes\n001,Cholera\n",
        "\ufeffCode;Term\r\n250.00;Diabetes, type 2\r\n001;Cholera\r\n\r\n",
        "CTV3ID,CTV3PreferredTermDesc\n250.00,Diabetes\n001,Cholera\n250.00,Diabetes\n",
        "term\tmedcode\nDiabetes\t250.00\nCholera\t 001 \n",
        'code,description,concept_id,coding_system\n250.00,"a, b",C1,ICD9\n001,c,C1,ICD9\n',
        "250.00\n001\n",
        "code,term\n250.00,Diabetes\n,\n001,Cholera",
    ],
)
def test_a_list_as_people_keep_it_gives_its_codes_as_text(loaded, content):
    assert loaded(content).cohort.histories["h"].codes == ["250.00", "001"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, r"list\.csv"),
        ("", r"list\.csv.*empty"),
        ("code,term\n", r"list\.csv, line 2: it has no codes"),
        ("code,term\nA1,a\n,b\n", r"list\.csv, line 3: a row has no code"),
        ("code,term\nA1,a\nA2,b,c,d\nA3,c\n", r"list\.csv.*line 3"),
        ('code,term\nA1,a\nA2,"b\nA3,c\n', r"list\.csv.*line 3"),
        ("code,term\nA1,a\n1.23457E+15,b\n", r"list\.csv, line 3: .* has lost its last digits"),
        ("code,term\nA1,a\nI60-I69,b\n", r"list\.csv, line 3: .* looks like a range"),
        ('code,term\nA1,a\n"A2, A3",b\n', r"list\.csv, line 3: .* is not one code"),
        ("code,term\nA1,a\ncode,term\nA2,b\n", r"list\.csv, line 3: its header comes again"),
        ("medcode,readcode\n1,A1\n", r"list\.csv, line 1: the codes could be in 'medcode' or 'readcode'"),
        ("name,term\na,b\n", r"list\.csv, line 1: no column is known to hold codes"),
        ("code,coding_system\nA1,ICD10\nA1,Read\n", r"list\.csv, line 3: .* two things in two systems"),
        ("code,include\nA1,1\nA2,0\n", r"list\.csv, line 3: .* Not every row is meant"),
        (b"code,term\nA1,a\n\x00\x00\x00\n", r"list\.csv.*line 3"),
        (b"code,term\nA1,Sj\xf6gren\n", r"list\.csv: this is not utf-8 text"),
    ],
)
def test_a_missing_empty_or_damaged_list_stops_with_its_name_and_line(loaded, content, message):
    with pytest.raises(InputError, match=rf"(?s)histories\.h\.codes.*{message}"):
        loaded(content)


def test_a_column_a_filter_and_prefixes_can_be_chosen(loaded):
    codes = {"from": "list.csv", "column": "readcode", "filter": {"kind": "x"}, "prefixes": True}
    study = loaded("medcode,readcode,kind\n1,A1,x\n2,A2,y\n3,A3,x\n", codes)
    assert study.cohort.histories["h"].codes == ["A1*", "A3*"]


def test_files_and_codes_may_be_mixed_and_files_may_exclude(loaded):
    study = loaded(
        "code\nA1\n",
        ["B1", "list.csv"],
        dimensions={"dx": {"from": "d.csv", "date": "d", "exclude": "list.csv"}},
    )
    assert (study.cohort.histories["h"].codes, study.dimensions["dx"].exclude) == (["B1", "A1"], ["A1"])


def test_a_category_splits_entries_and_gives_levels(loaded):
    smoking = {"categories": {"smoking": {"in": "dx", "levels": "list.csv"}}}
    study = loaded(
        "code,category\nA1,S\nA2,N\nA3,S\n", {"from": "list.csv", "category": "category"}, cohort=smoking
    )
    expected = {"S": ["A1", "A3"], "N": ["A2"]}
    assert {name: each.codes for name, each in study.cohort.categories["smoking"].levels.items()} == expected
    assert {name: each.codes for name, each in study.cohort.histories.items()} == {
        f"h_{name}": codes for name, codes in expected.items()
    }


@pytest.mark.parametrize(("row", "message"), [("A2,", "has no 'kind'"), ("A2,s", "also spelt 'S'")])
def test_a_doubtful_category_is_refused(loaded, row, message):
    with pytest.raises(InputError, match=rf"list\.csv, line 3: .*{message}"):
        loaded(f"code,kind\nA1,S\n{row}\n", {"from": "list.csv", "category": "kind"})


@pytest.mark.slow
def test_one_file_defines_a_hundred_negative_controls_and_the_result_opens_without_it(tmp_path):
    simulation = simulate(
        patients=1500,
        form="claims",
        arms={"A": 1, "B": 1},
        codes=40,
        covariates=3,
        negative_controls=100,
        risk=0.2,
    )
    written = simulation.study() | {"sensitivity": {}, "analysis": {"k": 5}}
    interest, *controls = written["outcomes"]
    codes = [written["outcomes"][name]["codes"][0] for name in controls]
    pd.DataFrame({"code": codes, "name": range(100)}).to_csv(file := tmp_path / "controls.csv", index=False)
    split = {"in": "dx", "codes": {"from": str(file), "category": "name"}}
    from_file = written | {"negative_controls": "control"}
    from_file["outcomes"] = {interest: written["outcomes"][interest], "control": split}
    hdps_duck.run(from_file, out=tmp_path / "out", report=False)
    file.unlink()
    found = hdps_duck.open_result(tmp_path / "out").tables["controls"]
    expected = hdps_duck.run(written, report=False).tables["controls"]
    assert found.control.unique().tolist() == [f"control_{number}" for number in range(100)]
    assert found.estimate.tolist() == pytest.approx(expected.estimate.tolist(), nan_ok=True)
