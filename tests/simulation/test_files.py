from pathlib import Path

import pandas as pd
import pytest
from pyarrow import parquet

from hdps_duck import cli, load_study
from hdps_duck.errors import InputError
from hdps_duck.simulation import Scenario, simulate, write_simulation
from hdps_duck.simulation.demos import DEMOS

SMALL = Scenario(patients=60)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_hold_the_tables_of_the_simulation(tmp_path):
    write_simulation(SMALL, tmp_path / "parquet")
    write_simulation(SMALL, tmp_path / "csv", "csv")
    for name, table in simulate(SMALL).tables.items():
        assert parquet.read_table(tmp_path / "parquet" / f"{name}.parquet") == table
        text = pd.read_csv(tmp_path / "csv" / f"{name}.csv", dtype=str)
        assert text.to_numpy().tolist() == table.to_pandas().astype(str).to_numpy().tolist()


def test_the_largest_comparison_has_the_settings_of_the_r_baseline(tmp_path):
    study = load_study(write_simulation(SMALL, tmp_path).with_name("largest.yml"))
    assert (study.cohort.targets, study.cohort.comparator, study.sensitivity) == (["CCB"], "ACEI", {})
    assert (study.analysis.top_codes, study.analysis.k, study.analysis.truncate_percentile) == (
        "all",
        250,
        99,
    )
    assert [dimension.lookback_days for dimension in study.dimensions.values()] == ["all", 90, 365]


def test_arm_names_stay_text_in_the_study_file(tmp_path):
    name = "no: {{ 1 }} #\"é'"
    assert (
        load_study(write_simulation(Scenario(patients=5, arms={name: 1, "B": 1}), tmp_path)).cohort.comparator
        == name
    )


def test_a_second_simulation_replaces_the_first_and_leaves_other_files(tmp_path):
    write_simulation(SMALL, tmp_path)
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    write_simulation(Scenario(patients=10), tmp_path, "csv")
    assert not list(tmp_path.glob("*.parquet"))
    assert len(pd.read_csv(tmp_path / "cohort.csv")) == 10
    assert (tmp_path / "notes.txt").read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["study.yml", "cohort.parquet"])
def test_a_users_own_or_edited_file_is_never_replaced(tmp_path, name, simulated_before):
    if simulated_before:
        write_simulation(SMALL, tmp_path)
    (tmp_path / name).write_text("mine", encoding="utf-8")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write_simulation(Scenario(patients=10), tmp_path)
    assert contents(tmp_path) == before


def test_the_command_takes_any_setting(tmp_path):
    with pytest.raises(SystemExit) as stop:
        cli.main(["simulate", "--out", str(tmp_path), "--patients", "40", "--set", "arms={01: 3, no: 1}"])
    assert stop.value.code == 0
    assert set(pd.read_parquet(tmp_path / "cohort.parquet")["treatment"]) == {"01", "no"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "--set", "codes"], "KEY=VALUE"),
        (["simulate", "--set", "arms={A"], "write a list"),
        (["simulate", "--set", "arms={A: 1, A: 2}"], "given twice"),
        (["simulate", "--set", "risk=2"], "risk=2"),
        (["simulate", "--seed", "1", "--set", "seed=2"], "seed is set twice"),
        (["simulate", "--format", "xls"], "Choose from parquet, csv"),
        (["demo", "hongkong"], "hong-kong: Six"),
        (["demo", "--patients", "-1"], "patients=-1"),
    ],
)
def test_mistakes_exit_with_a_message(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit) as stop:
        cli.main([*arguments, "--out", str(tmp_path / "out")])
    assert stop.value.code == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        write_simulation(SMALL, tmp_path / "out")


def test_the_manual_names_every_setting_and_demo():
    manual = (Path(__file__).parents[2] / "docs" / "simulation.md").read_text(encoding="utf-8")
    for name in [*Scenario.model_fields, *DEMOS]:
        assert f"`{name}`" in manual or f"`--{name}`" in manual


def test_with_a_damaged_list_of_its_files_the_simulator_replaces_none(tmp_path):
    write_simulation(SMALL, tmp_path)
    (tmp_path / ".simulated.json").write_text("{", encoding="utf-8")
    with pytest.raises(InputError, match="Nothing was replaced"):
        write_simulation(SMALL, tmp_path)


def test_a_simulation_cut_short_is_finished_before_the_next(tmp_path, monkeypatch):
    write_simulation(SMALL, tmp_path)
    allowed, replace = [1, 2], Path.replace
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(Path, "replace", lambda *paths: (allowed.pop(), replace(*paths)))
        write_simulation(Scenario(patients=10), tmp_path)
    write_simulation(SMALL, tmp_path, "csv")
    assert not list(tmp_path.rglob("*.parquet"))
    assert [path.name for path in tmp_path.glob(".*")] == [".simulated.json"]
