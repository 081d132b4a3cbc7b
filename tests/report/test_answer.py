"""What the first screen and the tables beside it say must be true, and say what to do."""

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.report.contents import contents, view_of
from tests.browser import browser, page  # noqa: F401
from tests.report.pages import address_of, opened, shown_in_chromium, tables_of  # noqa: F401
from tests.report.studies import FRAILTY, LONG_ARMS, long_names, long_names_study, planted_study

pytestmark = pytest.mark.slow


def first_headline(result):
    return contents(view_of(result))[0].panels[0].blocks[0]


def test_each_failure_names_the_covariate_that_was_planted_to_cause_it():
    failures = first_headline(long_names()).failures
    assert [(each.check, each.links[0]) for each in failures] == [
        ("Balance", FRAILTY),
        ("Balance", FRAILTY),
        ("Equipoise", FRAILTY),
    ]
    assert failures[0].remedy.startswith("Truncate the weights less")


def test_every_failed_check_has_a_cause_whose_links_lead_somewhere():
    limits = {"max_smd": 0.001, "balance_rule": "largest", "min_equipoise": 1, "max_mdrr": 1.01}
    study = planted_study() | {"diagnostics": limits | {"max_weight_share": 1e-6}, "sensitivity": {}}
    result = hdps_duck.run(study)
    headline, tables = first_headline(result), {each.name: each for each in tables_of(result, "common", "A")}
    assert [each.check for each in headline.failures] == ["Balance", "Equipoise", "Power", "Weights"]
    for failure in headline.failures:
        assert failure.links
        for link in failure.links:
            assert link.table in tables
            assert link.table != "failed checks" or link in tables[link.table].cells["Covariate"].tolist()


def test_checks_that_pass_add_nothing_to_the_headline():
    headlines = [panel.blocks[0] for panel in contents(view_of(long_names()))[0].panels[:3]]
    assert [bool(each.failures) for each in headlines] == [True, False, False]


@pytest.mark.browser
def test_a_blind_run_that_stops_at_the_leak_guard_says_why_and_no_more(page, tmp_path):  # noqa: F811
    study = planted_study()
    leak = pd.DataFrame(
        {"patient_id": [*range(480), *range(1200)], "code": ["DRUG"] * 480 + ["VISIT"] * 1200}
    )
    study["cohort"]["from"]["only_b"] = (study["cohort"]["from"]["patient_id"] > 1100).astype(int)
    study |= {"dimensions": {"dx": {"from": leak}}, "outcomes": {"y": {"event": "only_b"}}, "sensitivity": {}}
    study["analysis"] = {}
    assert "no events in the target arm" in set(hdps_duck.run(study, report=False).estimates["status"])
    result = hdps_duck.run(study, blind=True)
    statuses = result.estimates.groupby("analysis")["status"].unique().str[0]
    assert statuses["crude"] == statuses["predefined"] == "withheld: the run was blind"
    assert not result.estimates["status"].str.contains("event").any()
    said = shown_in_chromium(page, result, tmp_path).inner_text(".headline")
    for words in ("treatment leaks into the covariates", "dx DRUG", "`exclude`"):
        assert words in said


@pytest.mark.browser
def test_the_rows_of_a_horizon_count_the_events_by_that_day(page, address_of):  # noqa: F811
    cohort = long_names_study()["cohort"]["from"].query("treatment == 'a'")
    tab = opened(page, address_of(long_names))
    for measure, patients in (
        ("Hazard ratio", cohort),
        ("Risk ratio at day 365", cohort.query("days <= 365")),
    ):
        row = tab.locator(f"[data-name='main {measure}'] tr", has_text=LONG_ARMS["a"])
        assert int(row.locator("td").nth(2).inner_text()) == 5 * round(patients["mi"].sum() / 5)


@pytest.mark.browser
def test_a_test_of_interaction_says_which_levels_it_covers(page, tmp_path):  # noqa: F811
    study = planted_study() | {"outcomes": {"y": {"event": "common"}}, "analysis": {}, "sensitivity": {}}
    study["cohort"] |= {"subgroups": ["site"], "covariates": ["age"]}
    del study["dimensions"]
    note = shown_in_chromium(page, hdps_duck.run(study), tmp_path).inner_text(
        ".table[data-name=subgroups] > .note:last-child"
    )
    assert "covers east, north and south only, and leaves out [masked 1] and isle." in note


@pytest.mark.browser
def test_a_limit_near_one_has_the_digits_that_show_its_side(page, address_of):  # noqa: F811
    row = long_names().estimates.query("outcome == 'mi' and target == 'a' and analysis == 'hdps'").iloc[0]
    assert 0.995 < row.ci_lower < 1
    said = opened(page, address_of(long_names)).inner_text(".headline")
    assert f"95% CI {row.ci_lower:.3f} to" in said
    assert "The interval of the hazard ratio includes 1." in said
