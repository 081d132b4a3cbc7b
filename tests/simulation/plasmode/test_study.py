import json
import stat

import altair
import duckdb
import pandas as pd
import pytest

import hdps_duck
from hdps_duck import cli
from hdps_duck.errors import InputError
from hdps_duck.pipeline import analysis as replicates
from hdps_duck.report.contents import contents, view_of
from hdps_duck.simulation import Scenario, simulate, write_simulation
from hdps_duck.simulation.plasmode import replicates as plasmode_replicates

pytestmark = pytest.mark.slow

SCENARIO = Scenario(
    patients=3000,
    arms={"A": 1, "B": 1},
    risk=0.3,
    codes=40,
    records=30,
    covariates=4,
    frailty=2,
    instruments=0,
)
SMALL = {"replicates": 5, "patients": 400, "report": False}


@pytest.fixture(scope="module")
def data():
    return simulate(SCENARIO, binary_outcomes=1, continuous_outcomes=1)


def study(data, outcome="outcome", **blocks):
    plain = {"analysis": {"k": 10}, "sensitivity": {}, "resources": {"threads": 1}}
    return data.study(outcomes={outcome: data.study()["outcomes"][outcome]}, **plain | blocks)


@pytest.fixture
def seen(monkeypatch):
    """The sample and the fits of every replicate that runs in this process."""
    calls, fit_analyses = [], replicates.fit_analyses

    def recording(sample, study):
        calls.append((sample, fit_analyses(sample, study)))
        return calls[-1][1]

    monkeypatch.setattr(plasmode_replicates, "fit_analyses", recording)
    return calls


def test_an_analysis_that_sees_every_confounder_is_unbiased_and_one_that_does_not_is_not(data):
    given, settings = study(data, "value", analysis={"k": "all"}), {"replicates": 20, "difference": 0.5}
    tables = [
        hdps_duck.plasmode(given, report=False, hide=hide, **settings).tables for hide in ([], ["dx", "lab"])
    ]
    shown, hidden = (table["plasmode"].set_index("analysis") for table in tables)
    assert (shown["truth"] == 0.5).all()
    assert abs(shown.loc["hdps", "bias"]) < 3 * shown.loc["hdps", "bias_mcse"]
    assert shown.loc["crude", "bias"] > shown.loc["predefined", "bias"] > 10 * shown["bias_mcse"].max()
    assert shown.loc["predefined", "coverage"] == 0
    assert hidden.loc["hdps", "bias"] > 5 * hidden.loc["hdps", "bias_mcse"]
    assert hidden.loc["crude"].equals(shown.loc["crude"])


def test_every_analysis_is_rerun_with_its_selection_against_the_truth_of_its_estimand(data, seen):
    sensitivity = {"att": {"estimand": "att"}, "matched": {"adjustment": "matching"}}
    result = hdps_duck.plasmode(study(data, "binary", sensitivity=sensitivity), ratio=0.5, **SMALL)
    rows = result.tables["plasmode_replicates"].query("measure == 'risk_difference'")
    truths = rows.groupby("analysis", sort=False)["truth"]
    assert truths.nunique().to_dict() == {"crude": 1, "predefined": 1, "hdps": 1, "att": 1, "matched": 5}
    assert truths.mean()["att"] < truths.mean()["hdps"] < 0
    assert len({tuple(fits[2].covariates["code"]) for _, fits in seen}) == 5
    assert {len(sample) for sample, _ in seen} == {400}


def test_hidden_confounders_reach_no_analysis(data, seen):
    result = hdps_duck.plasmode(study(data, analysis={"k": "all"}), hide=["age", "lab", "dx:0*"], **SMALL)
    assert result.covariates["code"].str.startswith("0").any()
    for sample, fits in seen:
        assert list(sample.predefined) == ["female", "year", "diabetes"]
        assert set(fits[2].covariates["dimension"]) == {"dx", "rx"}
        assert not fits[2].covariates["code"].str.startswith("0").any()


def test_a_second_call_runs_only_what_is_missing_and_a_changed_study_starts_again(data, seen, tmp_path):
    hdps_duck.plasmode(study(data), tmp_path, **SMALL | {"replicates": 3})
    [folder] = (tmp_path / "patients" / "plasmode").iterdir()
    assert stat.S_IMODE((folder / "1.json").stat().st_mode) == 0o600
    assert [row["analysis"] for row in json.loads((folder / "1.json").read_bytes())] == [
        "crude",
        "predefined",
        "hdps",
    ]
    (folder / "2.json").write_text('[{"replicate": 2, "anal', encoding="utf-8")
    resumed = hdps_duck.plasmode(study(data), tmp_path, **SMALL)
    assert len(seen) == 3 + 3
    fresh = hdps_duck.plasmode(study(data), **SMALL)
    pd.testing.assert_frame_equal(resumed.tables["plasmode_replicates"], fresh.tables["plasmode_replicates"])
    other_data = simulate(data.scenario, seed=2)
    for changed, settings in [
        (study(data, analysis={"k": 9}), {}),
        (study(data), {"seed": 2}),
        (study(other_data), {}),
    ]:
        seen.clear()
        hdps_duck.plasmode(changed, tmp_path, **SMALL | settings | {"replicates": 2})
        assert len(seen) == 2


def test_workers_do_not_change_the_replicates(data):
    one, two = (hdps_duck.plasmode(study(data, resources={"threads": n}), ratio=2, **SMALL) for n in (1, 2))
    pd.testing.assert_frame_equal(one.tables["plasmode"], two.tables["plasmode"], check_exact=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hide": ["agee"]}, "Did you mean 'age'"),
        ({"targets": ["C"]}, "no target 'C'"),
        ({"outcomes": ["death"]}, "no outcome 'death'"),
        ({"replicates": 1}, "replicates=1"),
        ({"difference": 1}, "for continuous outcomes"),
    ],
)
def test_mistakes_are_named(data, settings, message):
    with pytest.raises(InputError, match=message):
        hdps_duck.plasmode(study(data), **SMALL | settings)


def test_the_command_writes_and_prints_the_table_and_can_stay_blind(tmp_path, capsys):
    path = write_simulation(SCENARIO, tmp_path).with_name("largest.yml")
    options = ["--replicates", "3", "--ratio", "0.8", "--no-report", "--blind", "--threads", "1"]
    with pytest.raises(SystemExit) as stop:
        cli.main(["plasmode", str(path), "--out", str(tmp_path / "out"), *options])
    assert stop.value.code == 0
    summary = pd.read_csv(tmp_path / "out" / "plasmode.csv").iloc[-1]
    assert f"{summary['bias']:.4f} ({summary['bias_mcse']:.4f})" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out" / "estimates.csv")["estimate"].isna().all()


@pytest.mark.parametrize("blind", [False, True])
def test_the_report_of_a_stored_result_shows_the_table(data, tmp_path, blind):
    hdps_duck.plasmode(study(data), tmp_path, blind=blind, hide="age", ratio=0.8, **SMALL)
    result = hdps_duck.open_result(tmp_path)
    [chapter] = [chapter for chapter in contents(view_of(result)) if chapter.title == "Plasmode simulation"]
    text, table, figure = (block for panel in chapter.panels for block in panel.blocks)
    assert "5 replicates drew 400 patients" in text.text
    assert "ratio of 0.8. Hidden from the analyses: age." in text.text
    summary = result.tables["plasmode"]
    assert [float(cell.split()[0]) for cell in table.cells["RMSE"]] == pytest.approx(
        summary["rmse"], abs=6e-4
    )
    assert figure.rows["bias"].tolist() == pytest.approx(summary["bias"], rel=1e-3)
    altair.HConcatChart.from_dict(figure.spec())


def test_the_prevalence_filter_is_applied_to_each_replicate(data, seen):
    hdps_duck.plasmode(study(data, analysis={"k": "all", "min_patients": 150}), **SMALL)
    for _, fits in seen:
        assert fits[2].covariates.query("level == 'once'")["patients"].min() >= 150


def test_a_study_without_dimensions_and_with_missing_categories(data):
    cohort = data.tables["cohort"].to_pandas()
    cohort["region"] = cohort["age"].map(lambda age: [None, "north", "south"][age % 3])
    given = study(
        data, dimensions={}, cohort={"from": cohort, "comparator": "A", "covariates": ["age", "region"]}
    )
    summary = hdps_duck.plasmode(given, hide="region", **SMALL).tables["plasmode"]
    assert summary[["analysis", "replicates"]].to_numpy().tolist() == [["crude", 5], ["predefined", 5]]


def test_an_outcome_without_events_cannot_be_simulated(data):
    cohort = {"from": data.tables["cohort"].to_pandas().assign(outcome=0), "comparator": "A"}
    with pytest.raises(InputError, match="an outcome that varies"):
        hdps_duck.plasmode(study(data, cohort=cohort), **SMALL)


def test_replicates_are_not_reused_once_the_data_behind_a_view_have_changed(data, seen, tmp_path):
    cohort, file = data.tables["cohort"].to_pandas(), tmp_path / "cohort.parquet"
    cohort.to_parquet(file)
    with duckdb.connect(tmp_path / "data.duckdb") as connection:
        connection.execute(f"create view people as select * from '{file}'")
    given = study(data, "binary", database=tmp_path / "data.duckdb")
    given["cohort"]["from"] = "people"
    for rows, replicates_run in ((cohort, 2), (cohort, 2), (cohort.assign(binary=1 - cohort["binary"]), 4)):
        rows.to_parquet(file)
        hdps_duck.plasmode(given, tmp_path / "out", **SMALL | {"replicates": 2})
        assert len(seen) == replicates_run
