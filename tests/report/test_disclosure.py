"""A reader tries to work small counts out of the exported files."""

import json
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck.report.disclosure import shareable
from hdps_duck.report.disclosure.counts import close_to_a_larger, rounded_in_total, with_cover
from hdps_duck.report.disclosure.registry import RULES
from hdps_duck.report.disclosure.rules import Rule
from tests.report.studies import A, B, planted, with_report

SIZES = {"target": A, "comparator": B}


def differences(values):
    return [abs(first - second) for first, second in combinations(values, 2)]


def from_balance(tables):
    crude = tables["balance"].query("analysis == 'crude' and kind != 'measurement'")
    for side, size in SIZES.items():
        counts = (crude[f"mean_{side}"] * size).fillna(crude[f"patients_{side}"])
        yield "prevalence", [*counts, *crude[f"patients_{side}"]]
        yield "complement", size - counts
        categories = counts[crude.kind == "category"].groupby([crude.outcome, crude.covariate])
        yield "rest of a category", size - categories.sum()
        for _, levels in counts.groupby([crude.outcome, crude.dimension, crude.code]):
            yield "between levels", differences(levels)
    shares, known = np.arange(A + 1) / A, crude.dropna(subset="smd").query("0 < mean_comparator < 1")
    for smd, other in zip(known.smd, known.mean_comparator, strict=True):
        implied = (shares - other) / np.sqrt((shares * (1 - shares) + other * (1 - other)) / 2)
        yield "smd", [np.abs(implied - smd).argmin()]
    means = tables["balance"].query("analysis == 'crude' and covariate == 'bmi'").mean_target.dropna()
    for mean in means:
        fits = [n for n in range(A - 30, A + 1) if abs(mean * n - round(mean * n)) < 1e-7]
        yield "denominator of a mean", [A - fits[0]] if len(fits) == 1 else []


def from_ranking(tables):
    rows = tables["covariates"].query("outcome == 'common'")
    yield "total less one arm", rows.patients - rows.patients_comparator
    yield "rr_ce", rows.rr_ce * rows.pc0 * A
    patients, events = rows.pc1 * A + rows.pc0 * B, (A + B) / 4
    rr_from_bias = 1 + (rows.bias - 1) / (rows.pc1 - rows.bias * rows.pc0)
    for route, rr in (("rr_cd", rows.rr_cd), ("bias", rr_from_bias)):
        yield route, events * rr * patients / (rr * patients + A + B - patients)


def from_outcomes(tables):
    estimates = tables["estimates"]
    yield "events", [*estimates.events_target, *tables["incidence"].events]
    crude = estimates.query("analysis == 'crude' and outcome == 'rare' and measure == 'risk_ratio'")
    yield "risk ratio", crude.estimate * crude.events_comparator / B * A
    early = estimates.query("analysis == 'crude' and horizon_days == 5 and measure == 'risk_difference'")
    yield "risk at a horizon", early.estimate * A
    mdrr = tables["diagnostics"].query("analysis == 'crude' and outcome == 'rare' and check == 'mdrr'").value
    yield "mdrr", (2.8016 / np.log(mdrr)) ** 2 / (A * B / (A + B) ** 2) - 40
    curve = tables["curves"].query("analysis == 'crude' and arm == 'A' and day < 200").dropna(subset="risk")
    yield "curve step", curve.risk.diff() / (1 - curve.risk.shift()) * curve.at_risk


def from_patients(tables):
    yield "attrition", tables["attrition"].removed
    yield "arm sizes", [*(A - tables["estimates"].n_target), *(B - tables["estimates"].n_comparator)]
    for _, rows in tables["attrition"].groupby("arm"):
        yield "between steps", differences(rows.patients)
    yield "weights", [*tables["weights"].truncated, *(A - tables["weights"].query("arm == 'A'").patients)]
    yield "heaviest", tables["heaviest_weights"].heaviest
    yield "bins", tables["overlap"].patients


def successful_routes(result, folder):
    result.export(folder, figures=[])
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    readers = (from_balance, from_ranking, from_outcomes, from_patients)
    found = {}
    for route, values in (attempt for reader in readers for attempt in reader(tables)):
        found[route] = (
            found.get(route, False) or np.isin(np.round(np.array(values, float)), [1, 2, 3, 4]).any()
        )
    return found


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    return folder, successful_routes(planted(), folder)


def test_every_route_finds_a_small_count_when_nothing_is_masked(tmp_path):
    routes = successful_routes(with_report(planted(), min_count=1), tmp_path)
    assert [route for route, found in routes.items() if not found] == ["rest of a category"]


def test_no_route_finds_one_by_default(bundle):
    assert [route for route, found in bundle[1].items() if found] == []


def test_one_masked_level_is_not_the_rest_of_its_category():
    sites = shareable(planted())["balance"].query(
        "analysis == 'crude' and outcome == 'common' and covariate == 'site'"
    )
    assert sites["mean_target"].isna().sum() >= 3  # isle and the lone patient hold 3 between them
    assert sites["mean_target"].notna().any()


def test_what_is_large_is_shown_unchanged():
    shown, whole = (tables["estimates"].iloc[0] for tables in (shareable(planted()), planted().tables))
    assert (shown["estimate"], shown["events_target"]) == (whole["estimate"], A / 4)
    assert (
        shareable(planted())["covariates"].query("outcome == 'common' and code == 'C3'")["bias"].notna().all()
    )


def test_ranks_leave_no_gap_where_a_score_is_masked():
    rows = shareable(planted())["covariates"].query("outcome == 'common'")
    assert rows["rank"].isna().all()
    assert rows["order"].dropna().tolist() == list(range(1, rows["bias"].notna().sum() + 1))


def test_no_other_table_keeps_the_rank_order():
    shown = shareable(planted())
    rows = shown["balance"].query("outcome == 'common' and analysis == 'top_5' and dimension == 'dx'")
    assert rows["code"].is_monotonic_increasing
    assert rows["in_model"].isna().all()
    terms = shown["coefficients"].query("outcome == 'common' and analysis == 'hdps'")["term"]
    terms = terms[terms.str.startswith("dx ")]
    assert len(rows) > 2 and len(terms) > 2 and terms.is_monotonic_increasing


def test_an_smd_and_the_other_arm_do_not_give_a_masked_mean_back():
    rows = shareable(planted())["balance"].query("kind != 'empirical'").dropna(subset="smd")
    assert rows["mean_target"].isna().any()
    assert (rows["mean_target"].isna() == rows["mean_comparator"].isna()).all()


def test_the_charts_embed_no_masked_covariate(bundle):
    page = (bundle[0] / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    names = {*data["texts"], *(cell for column in data["columns"] for cell in column)}
    assert {"female", "dx C3 (once)"} <= names
    assert not names & {"seldom", "nearly_all", "site: isle", "dx FEW_IN_A (once)"}


def test_words_of_notes_and_a_lone_level_are_in_no_file(bundle):
    text = "".join(path.read_text(encoding="utf-8") for path in bundle[0].rglob("*.*")).lower()
    assert "zanzibar" in planted().covariates["code"].str.lower().array
    assert [word for word in ("zanzibar", "quixote", "ada quill") if word in text] == []


def test_words_of_notes_show_when_asked_for():
    codes = shareable(with_report(planted(), show_note_words=True))["covariates"]["code"]
    assert "zanzibar" in codes.str.lower().array


def test_the_limit_is_settable():
    rows = shareable(with_report(planted(), min_count=41))["balance"].query("covariate == 'seldom'")
    assert rows["patients_comparator"].isna().all()
    assert shareable(planted())["balance"].query("covariate == 'seldom'")["patients_comparator"].iloc[0] == 40


def test_undeclared_tables_and_columns_stay_behind():
    tables = planted().tables | {
        "new": pd.DataFrame({"n": [2]}),
        "estimates": planted().estimates.assign(new=2),
    }
    shown = shareable(replace(planted(), tables=tables))
    assert "new" not in shown
    assert "new" not in shown["estimates"]


def test_a_declared_table_is_masked_with_a_cover(monkeypatch):
    rule = Rule(
        ("level",), counts=("n", "events"), effects=("risk",), wholes={"events": "n"}, split_by=("by",)
    )
    monkeypatch.setitem(RULES, "parts", rule)
    keys = {
        "target": "A",
        "comparator": "B",
        "outcome": "common",
        "by": "x",
        "level": list("abc"),
        "risk": 0.5,
    }
    parts = pd.DataFrame(keys | {"n": [20, 30, 90], "events": [18, 10, 40]})
    shown = shareable(replace(planted(), tables=planted().tables | {"parts": parts}))["parts"]
    assert shown["risk"].isna().tolist() == shown["n"].isna().tolist() == [True, True, False]


def test_an_outcome_that_leaves_out_three_patients_does_not_show_its_size():
    tables = dict(planted().tables)
    for name, column in (("estimates", "n_target"), ("incidence", "patients")):
        tables[name] = tables[name].assign(
            **{column: tables[name][column] - 3 * (tables[name].outcome == "rare")}
        )
    shown = shareable(replace(planted(), tables=tables))
    assert shown["estimates"].query("analysis == 'crude'").groupby("outcome")["n_target"].count()["rare"] == 0
    assert shown["balance"].query("outcome == 'rare'")["mean_target"].isna().all()
    assert shown["covariates"].query("outcome == 'rare'")["pc1"].isna().all()


COUNTS = st.lists(st.integers(0, 30), min_size=1, max_size=12).map(np.array)


@given(COUNTS)
def test_nested_counts_that_remain_are_far_apart(counts):
    shown = counts[~close_to_a_larger(counts, pd.DataFrame({"family": [0] * len(counts)}), 5)]
    assert counts.max() in shown
    assert not set(differences(shown)) & {1, 2, 3, 4}


@given(COUNTS)
def test_a_cover_leaves_a_sum_that_is_not_small(counts):
    masked = with_cover(counts, (counts > 0) & (counts < 5), 5)
    assert masked.all() or not masked.any() or (masked.sum() > 1 and counts[masked].sum() >= 5)


@given(COUNTS)
def test_rounded_bins_follow_the_running_total(counts):
    bins = rounded_in_total(pd.Series(counts), 5)
    assert (bins % 5 == 0).all()
    assert np.abs(bins.cumsum() - counts.cumsum()).max() <= 2
