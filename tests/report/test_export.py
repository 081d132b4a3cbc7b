import csv
import zipfile
from dataclasses import replace

import pytest

import hdps_duck
from hdps_duck import cli
from hdps_duck.errors import InputError
from hdps_duck.report import export
from tests.report.studies import hostile, planted_study


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("private_ward"), planted_study()
    study["cohort"]["from"].to_parquet(folder / "secret_cohort.parquet")
    cohort = {"from": str(folder / "secret_cohort.parquet"), "comparator": "B", "covariates": ["age"]}
    hdps_duck.run(
        {"cohort": cohort, "outcomes": {"common": {"event": "common"}}}, folder / "out", report=False
    )
    return folder / "out"


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.mark.slow
def test_a_zip_holds_the_page_tables_and_figures_and_no_path(stored, tmp_path):
    assert command("export", stored, "--out", tmp_path / "b.zip", "--min-count", 11) == 0
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    assert {"report.html", "estimates.csv", "captions.csv", "tables/common_A_table_1.csv"} <= files.keys()
    for suffix, start in (("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert files[f"figures/common_main_forest.{suffix}"].startswith(start)
    assert b"Counts below 11 are masked" in files["report.html"]
    assert not [name for name in files if name.startswith("patients")]
    assert not [name for name, data in files.items() if b"secret_cohort" in data or b"private_ward" in data]
    assert [path.name for path in tmp_path.iterdir()] == ["b.zip"]


def test_nothing_is_overwritten(stored, tmp_path, capsys):
    (tmp_path / "mine.txt").write_bytes(b"keep")
    assert command("export", stored, "--out", tmp_path) == command("export", stored, "--out", stored) == 2
    assert "exists already" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_an_unknown_format_is_refused(stored, tmp_path, capsys):
    assert command("export", stored, "--out", tmp_path / "b", "--figures", "tiff") == 2
    assert "'tiff'" in capsys.readouterr().err


def test_a_full_disk_leaves_no_half_bundle(stored, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "write_csv", full)
    with pytest.raises(InputError, match="No space left"):
        hdps_duck.open_result(stored).export(tmp_path / "b")
    assert not list(tmp_path.iterdir())


def test_a_selection_has_no_report(tmp_path):
    with pytest.raises(InputError, match="selection only"):
        replace(hostile(), tables={"covariates": hostile().covariates}).report(tmp_path / "report.html")


def test_no_cell_is_a_formula(tmp_path):
    hostile().export(tmp_path, figures=[])
    cells = set()
    for path in tmp_path.rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
