"""A new method and a new table each take one file and one registration, and then reach every output."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

import hdps_duck
from hdps_duck.registry import METHODS, TOPICS, Registry, Topic

HERE = Path(__file__).parent
NEW, OLD = 403, 598  # the patients of each arm, which masking rounds to 405 and 600
EARLY_NEW, EARLY_OLD = 3, 22  # their events in the first month: the first is masked, the second becomes 20


@pytest.fixture(scope="module", autouse=True)
def registered():
    METHODS.register("matching_weights", "tests.pipeline.toy_method:MATCHING_WEIGHTS")
    TOPICS.register(
        "first_month", Topic(tables="tests.pipeline.toy_table", section="tests.pipeline.toy_table")
    )
    yield
    METHODS.unregister("matching_weights")
    TOPICS.unregister("first_month")


def study():
    random, ids = np.random.default_rng(1), np.arange(NEW + OLD)
    is_new = ids < NEW
    is_early = (ids < EARLY_NEW) | (ids >= NEW + OLD - EARLY_OLD)
    cohort = pd.DataFrame(
        {
            "patient_id": ids,
            "treatment": np.where(is_new, "new", "old"),
            "age": random.normal(60 + 4 * is_new, 9),
            "event": (is_early | (random.random(len(ids)) < 0.3)).astype(int),
            "days": np.where(is_early, random.uniform(1, 30, len(ids)), random.uniform(31, 900, len(ids))),
        }
    )
    dx = [pd.DataFrame({"patient_id": ids[random.random(len(ids)) < 0.3], "code": code}) for code in "ABCDE"]
    return {
        "cohort": {"from": cohort, "comparator": "old", "covariates": ["age"]},
        "outcomes": {"stroke": {"event": "event", "time": "days"}},
        "dimensions": {"dx": {"from": pd.concat(dx)}},
        "analysis": {"adjustment": "matching_weights"},
    }


def run_and_export(folder, blind):
    hdps_duck.run(study(), folder / "results", blind=blind)
    result = hdps_duck.open_result(folder / "results")
    result.export(folder / "bundle", figures=[], documents=False)
    return result, folder / "bundle"


@pytest.fixture(scope="module")
def open_run(tmp_path_factory):
    return run_and_export(tmp_path_factory.mktemp("open"), blind=False)


@pytest.fixture(scope="module")
def blind_run(tmp_path_factory):
    return run_and_export(tmp_path_factory.mktemp("blind"), blind=True)


def page_of(bundle):
    return (bundle / "report.html").read_text(encoding="utf-8")


def first_month_on_the_page(bundle):
    """The text of the cells of the table in the toy's section."""
    table = page_of(bundle).partition("First month, new against old")[2].partition("</table>")[0]
    return re.sub("<.*?>", " ", table).split()


def test_the_method_gives_the_estimate_of_its_weights(open_run):
    result, _ = open_run
    patients = result.matrix().assign(score=result.scores().query("analysis == 'hdps'")["score"].to_numpy())
    score = patients["score"]
    patients["weight"] = np.minimum(score, 1 - score) / score.where(patients["treated"], 1 - score)
    columns = ["time", "outcome", "treated", "weight"]
    cox = CoxPHFitter().fit(patients[columns], "time", "outcome", weights_col="weight", robust=True)
    found = result.estimates.set_index("analysis").loc["hdps"]
    assert found["estimate"] == pytest.approx(cox.hazard_ratios_["treated"], rel=1e-5)
    assert found["std_error"] == pytest.approx(cox.standard_errors_["treated"], rel=1e-4)


def test_the_method_is_described_and_its_estimate_is_shared_masked(open_run):
    result, bundle = open_run
    exact = result.estimates.set_index("analysis").loc["hdps"]
    shared = pd.read_csv(bundle / "estimates.csv").set_index("analysis").loc["hdps"]
    assert (exact["n_target"], shared["n_target"]) == (NEW, 405)
    assert shared["estimate"] == round(exact["estimate"], 2)
    assert "matching weights" in page_of(bundle) and f"{shared['estimate']:.2f}" in page_of(bundle)


def test_the_table_is_stored_exactly_and_shared_masked(open_run):
    result, bundle = open_run
    columns = ["arm", "patients", "events"]
    assert result.first_month[columns].to_numpy().tolist() == [
        ["new", NEW, EARLY_NEW],
        ["old", OLD, EARLY_OLD],
    ]
    shared = pd.read_csv(bundle / "first_month.csv", dtype=str, keep_default_na=False)
    assert shared[columns].to_numpy().tolist() == [["new", "405", ""], ["old", "600", "20"]]
    assert first_month_on_the_page(bundle)[3:] == ["new", "405", "masked", "old", "600", "20"]


def test_a_blind_run_withholds_the_estimate_and_the_events_of_the_table(blind_run):
    result, bundle = blind_run
    assert result.first_month["patients"].tolist() == [NEW, OLD]
    for estimates in (result.estimates, pd.read_csv(bundle / "estimates.csv")):
        assert "hdps" in set(estimates["analysis"]) and estimates["estimate"].isna().all()
    for first_month in (result.first_month, pd.read_csv(bundle / "first_month.csv")):
        assert len(first_month) == 2 and first_month["events"].isna().all()
    cells = first_month_on_the_page(bundle)
    assert "600" in cells and "20" not in cells and "matching weights" in page_of(bundle)


@pytest.mark.parametrize("toy", ["toy_method.py", "toy_table.py"])
def test_the_architecture_page_shows_these_very_files(toy):
    code = (HERE / toy).read_text(encoding="utf-8").partition("\n\n")[2]
    assert code in (HERE.parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_a_registry_imports_an_entry_only_when_it_is_used_and_keeps_names_apart():
    registry = Registry("method", {"absent": "no_such_module:METHOD"})
    assert "absent" in registry and list(registry) == ["absent"]
    with pytest.raises(ModuleNotFoundError):
        registry["absent"]
    with pytest.raises(ValueError, match="already"):
        registry.register("absent", object())
