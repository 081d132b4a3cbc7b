import duckdb
import pyarrow.parquet as pq
import pytest

from hdps_duck.errors import InputError
from hdps_duck.sources import inputs
from hdps_duck.study.loading import load_study
from tests.models.cohorts import cdm
from tests.models.cohorts.cdm import cdm_of, omop_study
from tests.models.cohorts.claims import building, outcomes_of

TABLES = cdm_of([(1, 41, -1), (2, cdm.ORPHAN, -1)], [(1, cdm.ULCER_BLEED, 7), (2, cdm.TYPE_2, -7)])


def shouted(table):
    return table.rename_columns([name.upper() for name in table.column_names])


def as_parquet(folder):
    (folder / "cdm" / "Person").mkdir(parents=True)
    for name, table in TABLES.items():
        pq.write_table(
            shouted(table), folder / "cdm" / ("Person/0.parquet" if name == "person" else f"{name}.parquet")
        )
    return {"omop": "cdm/"}


def as_csv_with_athena(folder):
    """Athena's files are called .csv, but have tabs, bare quotes and dates as YYYYMMDD."""
    for name, table in TABLES.items():
        path = folder / ("athena" if name.startswith("concept") else "cdm") / f"{name.upper()}.csv"
        path.parent.mkdir(exist_ok=True)
        if name.startswith("concept"):
            rows = [table.column_names, *(row.values() for row in table.to_pylist())]
            cells = [
                [cell.strftime("%Y%m%d") if hasattr(cell, "year") else str(cell or "") for cell in row]
                for row in rows
            ]
            path.write_text("".join("\t".join(row) + "\n" for row in cells))
        else:
            table.to_pandas().to_csv(path, index=False)
    (folder / "cdm" / "DEATH.csv").write_text("person_id,death_date\n")
    (folder / "cdm" / "MEASUREMENT.csv").write_text("")
    return {"omop": {"from": "cdm", "vocabulary": "athena"}}


def as_duckdb(folder, schemas=("CDM_54",)):
    with duckdb.connect(folder / "cdm.duckdb") as connection:
        for schema in schemas:
            connection.execute(f"create schema {schema}")
            for name, table in TABLES.items():
                connection.from_arrow(shouted(table)).create(f"{schema}.{name.upper()}")
    return {"omop": "cdm.duckdb"}


def as_schema(folder):
    as_duckdb(folder, ["CDM_54", "other"])
    return {"database": "cdm.duckdb", "omop": "cdm_54"}


@pytest.mark.parametrize(
    "save",
    [
        as_csv_with_athena,
        *(pytest.param(save, marks=pytest.mark.slow) for save in (as_parquet, as_duckdb, as_schema)),
    ],
)
def test_a_cdm_gives_the_same_study_however_it_is_kept(save, tmp_path):
    with building(omop_study(**save(tmp_path), folder=tmp_path)) as warehouse:
        assert outcomes_of(warehouse) == {
            1: ("event", 7),
            2: ("none", 100),
            3: ("none", 100),
            4: ("none", 100),
        }
        labels = set(warehouse.table("hdps_codes").label)
    assert labels >= {"statin", "diuretic", "herbal mix", "Type 2 diabetes"}


@pytest.mark.parametrize(
    ("change", "blocks", "message"),
    [
        ("observation_period", {}, "no table observation_period, but every study reads it. The tables there"),
        ("condition_occurrence", {}, "no table condition_occurrence, but outcomes.y reads it"),
        ("visit_occurrence", {"dimensions": {"drugs": {"visit": "split"}}}, "no table visit_occurrence"),
        (None, {"outcomes": {"y": {"death": True}}}, "no table death, but an outcome is death"),
        (None, {"omop": "cmd"}, "omop: cmd: .* Did you mean 'cdm'"),
        (None, {"omop": {"from": "cdm", "vocabulary": "."}}, "omop.vocabulary: . has no table concept"),
        (
            None,
            {"omop": {"from": "cdm", "tables": {"deaths": "x.csv"}}},
            "'deaths' is not .* Did you mean 'death'",
        ),
        ("CONCEPT.csv", {}, r"the table concept is there twice.* `omop.tables.concept`"),
    ],
)
def test_a_table_that_cannot_be_found_is_named(change, blocks, message, tmp_path):
    study = omop_study(**as_parquet(tmp_path), folder=tmp_path) | blocks
    if change == "CONCEPT.csv":
        (tmp_path / "cdm" / change).write_text("concept_id\n")
    elif change:
        (tmp_path / "cdm" / f"{change}.parquet").unlink()
    with pytest.raises(InputError, match=message), building(study):
        pass


def test_a_table_in_numbered_parts_is_not_taken_for_absent(tmp_path):
    study = omop_study(**as_parquet(tmp_path), folder=tmp_path)
    (tmp_path / "cdm" / "MEASUREMENT_01.csv").write_text("person_id\n")
    with (
        pytest.raises(InputError, match=r"no table measurement, but there is cdm.MEASUREMENT_01"),
        building(study),
    ):
        pass


def test_a_row_of_totals_in_a_cdm_file_is_refused(tmp_path):
    study = omop_study(**as_csv_with_athena(tmp_path), folder=tmp_path)
    (tmp_path / "cdm" / "DEATH.csv").write_text("cause_source_value,person_id,death_date\nTotal,1,\n")
    with pytest.raises(InputError, match=r"DEATH.csv, line 2: this is a row of totals"), building(study):
        pass


def test_a_source_value_printed_as_null_is_no_code(tmp_path):
    study = omop_study(**as_csv_with_athena(tmp_path), folder=tmp_path)
    rows = cdm_of(conditions=[(1, 0, -1, "NULL"), (2, 0, -1, "531")])["condition_occurrence"].to_pandas()
    rows.to_csv(tmp_path / "cdm" / "CONDITION_OCCURRENCE.csv", index=False)
    with building(study | {"dimensions": {"conditions": {"code": "source_value"}}}) as warehouse:
        assert warehouse.table("hdps_codes").query("dimension == 'conditions'").code.tolist() == ["531"]


def test_a_file_with_two_cdms_asks_which(tmp_path):
    study = omop_study(**as_duckdb(tmp_path, ["a", "b"]), folder=tmp_path)
    with pytest.raises(InputError, match=r"Write `database: cdm\.duckdb` and `omop: a`"), building(study):
        pass


def test_a_changed_table_or_concept_set_changes_the_fingerprints_and_other_files_do_not(tmp_path):
    outcomes = {"y": {"in": "conditions", "concept_set": "set.json"}}
    study = load_study(omop_study(**as_parquet(tmp_path), folder=tmp_path, outcomes=outcomes))
    seen = []
    for path in ("set.json", "cdm/death.csv", "cdm/Person/1.parquet", "set.json", "cdm/estimates.csv"):
        (tmp_path / path).write_text("x" * (len(seen) + 1))
        seen.append(str(inputs.fingerprints(study)))
    assert (len(set(seen)), seen[-1]) == (4, seen[-2])
