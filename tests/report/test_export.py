import csv
import io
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
    assert b"rounded to a multiple of 11, and those below 17 are masked" in files["report.html"]
    assert not [name for name in files if name.startswith("patients")]
    for name in ("manuscript.docx", "supplement.docx", "tables.xlsx"):
        with zipfile.ZipFile(io.BytesIO(files[name])) as document:
            files |= {f"{name}/{part}": document.read(part) for part in document.namelist()}
    assert files["figures/common_A_attrition.png"] in [files[each] for each in files if "/media/" in each]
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
    hostile().export(tmp_path, figures=[], documents=False)
    cells = set()
    for path in tmp_path.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


@pytest.mark.parametrize(("out", "theirs"), [("b.zip", "b.zip"), ("b", "b/mine.txt"), (".", "report.html")])
def test_a_file_that_appears_during_the_export_is_not_replaced(stored, tmp_path, monkeypatch, out, theirs):
    fill = export._fill

    def fill_while_another_writes(*arguments):
        fill(*arguments)
        (tmp_path / theirs).parent.mkdir(exist_ok=True)
        (tmp_path / theirs).write_bytes(b"keep")

    monkeypatch.setattr(export, "_fill", fill_while_another_writes)
    with pytest.raises(InputError, match="exists already"):
        hdps_duck.open_result(stored).export(tmp_path / out, figures=[], documents=False)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == {tmp_path / theirs: b"keep"}


def test_a_broken_link_and_a_folder_named_as_a_zip_are_left_alone(stored, tmp_path):
    (tmp_path / "link.zip").symlink_to(tmp_path / "unmounted")
    (tmp_path / "folder.zip").mkdir()
    assert [command("export", stored, "--out", tmp_path / name) for name in ("link.zip", "folder.zip")] == [
        2,
        2,
    ]
    assert (tmp_path / "link.zip").is_symlink() and (tmp_path / "folder.zip").is_dir()


def test_an_empty_folder_is_filled_from_inside(stored, tmp_path, monkeypatch):
    drafts, fill = [], export._fill
    monkeypatch.setattr(
        export, "_fill", lambda made, *rest: (drafts.append(made.resolve()), fill(made, *rest))
    )
    monkeypatch.chdir(tmp_path)
    assert command("export", stored, "--out", ".", "--figures", "none", "--no-documents") == 0
    assert drafts[0].is_relative_to(tmp_path)
    assert (tmp_path / "report.html").exists() and not list(tmp_path.glob(".*"))
