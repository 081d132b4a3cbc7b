import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from validation import __main__ as command
from validation import page, results, running
from validation.plan import MEASURED, STUDIES, Case, Method
from validation.population import Oracles, analysis, generators

CASE = Case("Small", MEASURED, 300, ("outcome", "binary", "value"))
METHODS = {"crude": Method("Crude", 3), "hdps": Method("hdPS", 2, {"k": 5})}


def test_methods_share_replicates_and_a_second_run_repeats_none(tmp_path, monkeypatch):
    first = running.run_case("small", CASE, METHODS, tmp_path)
    assert first.groupby("analysis")["replicate"].max().to_dict() == {"crude": 3, "hdps": 2}
    assert first.query("measure == 'mean_difference'")["truth"].unique() == pytest.approx([np.log(0.8)])
    alone = running.run_case("small", CASE, {"hdps": METHODS["hdps"]}, tmp_path)
    assert alone["estimate"].tolist() == first.query("analysis == 'hdps'")["estimate"].tolist()
    monkeypatch.delattr(running, "generators")
    pd.testing.assert_frame_equal(running.run_case("small", CASE, METHODS, tmp_path), first)


def test_the_page_shows_the_stored_results():
    text = page.PAGE.read_text(encoding="utf-8")
    assert page.with_tables(text) == text
    assert page.with_tables(text.replace("| Crude |", "| Edited |")) == text


def test_the_command_writes_the_page_and_adds_only_missing_replicates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text("<!-- frailty -->\n<!-- end -->")

    def run(replicates, *options):
        methods = {name: Method(name, replicates, {"k": 5}) for name in ("predefined", "hdps")}
        monkeypatch.setitem(
            STUDIES, "comparison", ({"frailty": replace(CASE, outcomes=("binary",))}, methods)
        )
        monkeypatch.setattr(sys, "argv", ["validation", "comparison", *options])
        command.main()
        return results.load("comparison")

    run(2).assign(estimate=9.0).to_csv(tmp_path / "comparison.csv", index=False)
    assert (run(3, "--missing")["estimate"] == 9).tolist() == [True, True, False] * 2
    assert page.PAGE.read_text().count("| 3 |") == 2
    assert (run(3)["estimate"] != 9).all()


def test_an_oracle_changes_only_what_it_lends():
    generator = generators(CASE, [Method("", 1, oracle="summary")])["binary"]
    replicate = generator.draw(300, np.random.default_rng(0))
    apart, summary = (Oracles(generator).lend(name, replicate, [1]) for name in ("second draw", "summary"))
    own, other = (
        sample.candidates.ranking(analysis(METHODS["hdps"])) for sample in (replicate.sample, apart)
    )
    assert own["code"].tolist() != other["code"].tolist()
    assert (apart.candidates.flags(own) != replicate.sample.candidates.flags(own)).nnz == 0
    assert np.array_equal(apart.treated, replicate.sample.treated)
    assert np.corrcoef(summary.predefined["oracle"], generator.score[replicate.rows])[0, 1] > 0.98


@pytest.mark.parametrize("study", ["comparison", "residual"])
def test_each_stored_method_ran_all_of_its_replicates(study):
    cases, methods = STUDIES[study]
    planned = {(c, m): cases[c].effort * methods[m].replicates for c in cases for m in methods}
    assert results.load(study).groupby(["case", "analysis"]).size().to_dict() == planned


def test_every_stored_estimator_covers_93_percent_in_its_planned_replicates():
    coverage = results.load("coverage")
    ran = (coverage["replicates"] + coverage["failed"]).groupby(coverage["analysis"]).min()
    assert ran.to_dict() == {name: STUDIES["coverage"][1][name].replicates for name in ran.index}
    assert (coverage.query("analysis != 'crude'")["coverage"].dropna() >= 0.93).all()


def test_a_share_of_bias_uses_only_the_replicates_that_both_methods_ran():
    share, error = page.share_of(pd.Series([0.1, 0.3]), pd.Series([0.4, 0.4, 9.0]))
    assert (share, error) == pytest.approx((0.2 / 0.4, 0.1 / 0.4))
