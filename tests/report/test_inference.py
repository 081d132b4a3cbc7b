"""A reader infers small counts from what was selected, and from who was dropped."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.report.disclosure import shareable
from hdps_duck.report.disclosure.selection import _with_cover
from tests.report.studies import with_report

IDS = np.arange(600)
RANDOM = np.random.default_rng(3)
BACKGROUND = {f"C{code}": IDS[RANDOM.random(600) < 0.3] for code in range(12)}


def study_of(cohort, codes, **blocks):
    """Patients 0 to 299 are in arm A, and every fourth has the event."""
    dx = pd.concat(pd.DataFrame({"patient_id": ids, "code": code}) for code, ids in codes.items())
    columns = {"patient_id": IDS, "treatment": np.where(IDS < 300, "A", "B"), "event": (IDS % 4 == 0) * 1}
    return {
        "cohort": {"from": pd.DataFrame(columns | cohort), "comparator": "B"} | blocks.pop("settings", {}),
        "outcomes": {"y": {"event": "event"}},
        "dimensions": {"dx": {"from": dx}},
        "resources": {"threads": 1},
    } | blocks


@cache
def with_few_events(events):
    """RARE, in 12 patients of arm A and 6 of B, is selected with 1 event among them but not with 4."""
    ids = [*range(0, 4 * events, 4), *range(101, 149 - 4 * events, 4), *range(301, 325, 4)]
    analysis = {"k": 2, "estimand": "overlap"}
    return hdps_duck.run(study_of({}, BACKGROUND | {"RARE": ids}, analysis=analysis))


def test_selection_does_not_tell_one_event_from_four():
    one, four = with_few_events(1), with_few_events(4)
    assert [each.covariates.set_index("code").selected["RARE"] for each in (one, four)] == [True, False]
    shown = shareable(one), shareable(four)
    for name, columns in {
        "covariates": ["code", "selected", "in_model"],
        "balance": ["analysis", "code", "in_model"],
        "coefficients": ["term"],
    }.items():
        first, second = (tables[name][columns] for tables in shown)
        pd.testing.assert_frame_equal(first, second)
    assert shown[0]["covariates"]["selected"].isna().sum() == 2


def test_exact_balance_does_not_mark_a_withheld_covariate():
    def smd(tables):
        return tables["balance"].query("analysis == 'hdps' and code == 'RARE'")["smd"].item()

    assert smd(with_few_events(1).tables) == pytest.approx(0, abs=1e-6)
    assert np.isnan(smd(shareable(with_few_events(1))))
    assert np.isnan(smd(shareable(with_few_events(4))))


def test_the_page_counts_the_selected_and_says_what_it_withholds(tmp_path):
    with_few_events(1).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "2 of 13 empirical covariates" in page
    assert "Selection is masked for 2 candidates" in page


@pytest.mark.parametrize("masked", [1, 4, 5, 9, 12])
def test_the_selections_shown_leave_it_open_how_many_masked_ones_were_selected(masked):
    seen = {}
    for chosen in range(masked + 1):
        telling = np.repeat([True, False, True], [chosen, 40, masked - chosen])
        selected = np.arange(len(telling)) < 20
        shown = np.where(_with_cover(selected, telling, 5), -1, selected)[~telling]
        seen.setdefault(tuple(shown), []).append(chosen)
        assert (shown == -1).sum() < 10
    assert min(map(len, seen.values())) >= min(5, masked + 1)


@cache
def with_prior_outcomes():
    """Outcome z drops 20 patients of arm A. Two of them have LOST, and two are in the subgroup `old`."""
    cohort = {
        "index_date": pd.Timestamp("2020-01-01"),
        "end": pd.Timestamp("2021-01-01"),
        "y": pd.Series(pd.Timestamp("2020-06-01"), IDS).where(IDS % 4 == 0),
        "z": pd.to_datetime(np.select([IDS < 20, IDS % 3 == 0], ["2019-06-01", "2020-06-01"], "")),
        "old": (IDS >= 18) & (IDS % 300 < 150),
    }
    codes = {"LOST": [*range(18, 80), *range(300, 350)], "KEPT": [*range(10, 90), *range(320, 400)]}
    outcomes = {name: {"event_date": name} for name in "yz"}
    settings = {"end_date": "end", "subgroups": ["old"]}
    return hdps_duck.run(study_of(cohort, codes, outcomes=outcomes, settings=settings))


def gaps_between_outcomes(tables):
    """What the crude figures of LOST say of the dropped patients, by each route that is open."""
    crude = tables["balance"].query("analysis == 'crude' and code == 'LOST'").set_index("outcome")
    shares, other = np.arange(281) / 280, 50 / 300
    implied = (shares - other) / np.sqrt((shares * (1 - shares) + other * (1 - other)) / 2)
    ranked = tables["covariates"].query("code == 'LOST' and outcome == 'z'")
    sizes = tables["subgroups"].groupby("level")["n_target"]
    return {
        "count": 62 - crude.loc["z", "patients_target"],
        "prevalence": 62 - np.round(ranked["pc1"].item() * 280),
        "smd": 62 - np.abs(implied - crude.loc["z", "smd"]).argmin() + 0 * crude.loc["z", "smd"],
        "subgroup": (sizes.max() - sizes.min()).min(),
    }


def test_two_outcomes_do_not_tell_how_few_of_the_dropped_have_a_covariate():
    assert set(
        gaps_between_outcomes(shareable(with_report(with_prior_outcomes(), min_count=1))).values()
    ) == {2}
    shown = shareable(with_prior_outcomes())
    assert not any(0 < gap < 5 for gap in gaps_between_outcomes(shown).values() if pd.notna(gap))
    assert shown["covariates"].query("code == 'KEPT'")["pc1"].notna().all()


@cache
def with_unmatched():
    """Matching drops 20 patients of arm A, who are alone in their site. Two have the event, on day 100."""
    event = (IDS % 4 == 0) & ((IDS < 8) | (IDS >= 20))
    days = np.where(event, np.where(IDS < 8, 100, 1 + IDS * 7 % 300), 400)
    cohort = {"event": event * 1, "days": days, "far": (IDS < 20) * 1}
    outcomes = {"y": {"event": "event"}, "timed": {"event": "event", "time": "days"}}
    analysis = {"adjustment": "matching", "horizons": [200]}
    blocks = {
        "outcomes": outcomes,
        "analysis": analysis,
        "settings": {"covariates": ["far"]},
        "dimensions": {},
    }
    return hdps_duck.run(study_of(cohort, BACKGROUND, **blocks))


def events_among_the_unmatched(tables):
    """By each route, the differences between the crude and the matched events of arm A."""
    sizes = {"crude": 300, "predefined": 280}
    found = {}
    for route, rows in {"risk": "outcome == 'y'", "horizon": "horizon_days == 200"}.items():
        by = tables["estimates"].query(rows).pivot(index="analysis", columns="measure", values="estimate")
        events = by.risk_difference * by.risk_ratio / (by.risk_ratio - 1) * pd.Series(sizes)
        found[route] = [events["crude"] - events["predefined"]]
    curves = tables["curves"].query("arm == 'A'").pivot(index="day", columns="analysis", values="risk")
    found["curve"] = curves["crude"] * 300 - curves["predefined"] * 280
    return {route: np.round(np.asarray(gaps, float)) for route, gaps in found.items()}


def test_a_matched_risk_does_not_tell_how_few_of_the_unmatched_had_the_event():
    assert all(2 in gaps for gaps in events_among_the_unmatched(with_unmatched().tables).values())
    shown = shareable(with_unmatched())
    assert shown["estimates"].query("outcome == 'y' and analysis == 'predefined'")["estimate"].isna().all()
    for (route, gaps), few in product(events_among_the_unmatched(shown).items(), range(1, 5)):
        assert few not in gaps, route
    matched = shown["estimates"].query("outcome == 'timed' and analysis == 'predefined'")
    assert matched["estimate"].notna().all()


def test_the_ranked_codes_of_a_risk_score_leave_no_masked_count_between_neighbours():
    codes = pd.DataFrame({"code": list("abc"), "patients": 50, "events": [9, 3, 7], "selected": True})
    result = with_few_events(1)
    shown = shareable(replace(result, tables=result.tables | {"risk_codes": codes}))
    assert shown["risk_codes"]["code"].tolist() == ["a", "c"]
