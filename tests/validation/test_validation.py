import numpy as np
import pandas as pd
import pytest

from validation import page, results, running
from validation.plan import MEASURED, STUDIES, Case, Method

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


def test_each_stored_method_ran_all_of_its_replicates():
    cases, methods = STUDIES["comparison"]
    planned = {(c, m): cases[c].effort * methods[m].replicates for c in cases for m in methods}
    assert results.load("comparison").groupby(["case", "analysis"]).size().to_dict() == planned
    coverage = results.load("coverage")
    ran = (coverage["replicates"] + coverage["failed"]).groupby(coverage["analysis"]).min()
    assert ran.to_dict() == {name: STUDIES["coverage"][1][name].replicates for name in ran.index}


def test_a_share_of_bias_uses_only_the_replicates_that_both_methods_ran():
    share, error = page.share_of(pd.Series([0.1, 0.3]), pd.Series([0.4, 0.4, 9.0]))
    assert (share, error) == pytest.approx((0.2 / 0.4, 0.1 / 0.4))
