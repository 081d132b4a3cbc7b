"""What Chromium shows for studies with filters, risk scores and an OMOP CDM."""

import re
from itertools import pairwise

import pandas as pd
import pytest
import yaml

import hdps_duck
from hdps_duck.simulation.demos import DEMOS
from tests.browser import browser, page  # noqa: F401
from tests.report.pages import shown_in_chromium

pytestmark = pytest.mark.browser


def demo(name, patients, folder):
    path = DEMOS[name].write(folder, patients, 1)
    return yaml.safe_load(path.read_bytes()) | {"folder": folder, "sensitivity": {}}


def section(tab, title):
    return tab.locator("section", has=tab.get_by_role("heading", name=title, exact=True, level=2))


def words_in(tab, name):
    """The text of a figure, with a space between its lines."""
    parts = tab.locator(f"[data-name='{name}'] svg :is(tspan, text:not(:has(tspan)))")
    return " ".join(parts.all_text_contents())


def test_filters_and_excluded_groups_are_stated_and_the_flow_counts_the_removed(page, tmp_path):  # noqa: F811
    study = demo("hong-kong", 4000, tmp_path)
    study["cohort"] |= {"targets": ["CCB"], "filter": {"smoking": 0}, "subgroups": ["female"]}
    study["cohort"]["covariates"] = ["age"]
    study["dimensions"]["dx"]["exclude_groups"] = ["401"]
    lab = pd.read_parquet(tmp_path / "lab.parquet").assign(setting="ward")
    study["dimensions"]["lab"] |= {"from": lab, "filter": {"setting": "ward"}}
    tab = shown_in_chromium(page, hdps_duck.run(study), tmp_path)
    methods = section(tab, "Methods").inner_text()
    for words in ("401", "ward", "smoking", "each level of female"):
        assert words in methods
    arms = pd.read_parquet(tmp_path / "cohort.parquet").query("treatment == 'CCB'")
    removed = 5 * round(len(arms) / 5) - 5 * round((arms["smoking"] == 0).sum() / 5)
    assert removed > 20
    assert f"Removed CCB: {removed};" in words_in(tab, "attrition")


@pytest.mark.parametrize("balance_on", ["propensity", "risk"])
def test_the_answer_has_the_estimate_by_risk_score_and_says_what_was_done(page, tmp_path, balance_on):  # noqa: F811
    study = demo("drs", 8000, tmp_path)
    study["risk_score"] |= {"model": 3, "compare": {}}
    study["analysis"] |= {"k": 10, "balance_on": balance_on, "adjustment": "strata"}
    result = hdps_duck.run(study | {"report": {"min_count": 1}})
    tab = shown_in_chromium(page, result, tmp_path)
    by_risk = result.estimates.query("analysis == 'drs'").iloc[0]
    said = tab.inner_text(".headline").replace("\N{MINUS SIGN}", "-")
    shown = re.search(r"by disease risk score\s+(\S+) 95% CI (\S+) to (\S+)", said).groups()
    expected = by_risk[["estimate", "ci_lower", "ci_upper"]].tolist()
    assert list(map(float, shown)) == pytest.approx(expected, abs=0.0005)
    note = section(tab, "Answer").locator(".table > .note").last.inner_text()
    assert ("the disease risk score alone" in note) == (balance_on == "risk")
    assert ("selected empirical covariates" in note) == (balance_on != "risk")


def test_a_study_of_a_cdm_has_names_windows_bands_and_steps(page, tmp_path):  # noqa: F811
    study = demo("omop", 4000, tmp_path)
    study["cohort"] |= {"min_age": 40, "age_groups": [50, 65], "subgroups": ["age_group"]}
    tab = shown_in_chromium(page, hdps_duck.run(study), tmp_path)
    assert "40 to 49" in tab.inner_text(".table[data-name=subgroups]")
    labels = tab.locator("[data-name=candidates] tbody td:nth-child(4)").all_text_contents()
    assert len(labels) > 100 and all(re.search("[a-z]{3}", label) for label in labels)
    assert "(Heart disease)" in tab.locator("[data-name='code lists']").text_content()
    for window in ("Washout", "No prior outcome", "Follow-up"):
        assert window in words_in(tab, "design")
    assert "prior" in section(tab, "Methods").inner_text()
    curve = tab.locator("[data-name='risk hdps'] path[aria-roledescription='line mark']").first
    points = re.findall(r"[ML]([-\d.]+),([-\d.]+)", curve.get_attribute("d"))
    assert len(points) > 10
    assert all(x1 == x2 or y1 == y2 for (x1, y1), (x2, y2) in pairwise(points))
