"""The one rule of disclosure control, figure by figure. test_attack.py tries to break it."""

import json
import math
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import hdps_duck
from hdps_duck import tables as declaring
from hdps_duck.disclosure import masking
from hdps_duck.disclosure.covariates import _withhold_near_cut_off
from hdps_duck.disclosure.masking import shareable
from hdps_duck.numerics.balance import varying
from hdps_duck.report.blocks import Table, Text
from hdps_duck.report.contents import contents, named_blocks, view_of
from tests.disclosure.attack.studies import fault
from tests.report.documents import text_of
from tests.report.studies import planted, with_report

IDS = np.arange(603)  # patients 0 to 301 are in arm A
RANDOM = np.random.default_rng(3)
BACKGROUND = {f"C{code}": IDS[RANDOM.random(603) < 0.3] for code in range(12)}
AGE = RANDOM.integers(40, 90, 603)
STORED = Path(__file__).parents[1] / "stored" / "v1" / "results"


def run(columns=None, codes=None, cohort=None, **blocks):
    """Every fourth patient has the event, unless `columns` says otherwise."""
    given = {"patient_id": IDS, "treatment": np.where(IDS < 302, "A", "B"), "event": (IDS % 4 == 0) * 1}
    study = {
        "cohort": {"from": pd.DataFrame(given | {"age": AGE} | (columns or {})), "comparator": "B"},
        "outcomes": {"y": {"event": "event"}},
    }
    study["cohort"] |= {"covariates": ["age"]} | (cohort or {})
    if codes:
        dx = pd.concat(pd.DataFrame({"patient_id": ids, "code": code}) for code, ids in codes.items())
        study["dimensions"] = {"dx": {"from": dx}}
    return hdps_duck.run(study | blocks)


def events(in_a, in_b):
    return {"event": ((in_a > IDS) | (603 - in_b <= IDS)) * 1}


@cache
def shown():
    return shareable(planted())


def prose(result):
    blocks = (
        block for chapter in contents(view_of(result)) for panel in chapter.panels for block in panel.blocks
    )
    return " ".join(block.text for block in blocks if isinstance(block, Text))


@pytest.mark.parametrize(
    ("base", "counts", "expected"),
    [
        (5, [0, 1, 7, 8, 12, 13, 319], [None, None, None, 10, 10, 15, 320]),
        (11, [0, 16, 17, 27, 28], [None, None, 22, 22, 33]),
        (3, [2, 7, 8, 13], [None, None, 10, 15]),
        (1, [0, 1, 319], [0, 1, 319]),
    ],
)
def test_a_declared_count_is_rounded_or_masked(monkeypatch, base, counts, expected):
    columns = declaring.counts("patients"), declaring.derived("share")
    declared = declaring.declared_tables() | {
        "visits": declaring.Table("visits", "Visits.", ["clinic"], columns)
    }
    monkeypatch.setattr(masking, "declared_tables", lambda: declared)
    visits = pd.DataFrame({"clinic": "x", "patients": counts, "share": 0.123, "undeclared": 2})
    result = replace(planted(), tables=planted().tables | {"visits": visits, "undeclared": visits})
    tables = shareable(with_report(result, min_count=base))
    assert tables["visits"].patients.equals(pd.Series(expected, dtype="Int64"))
    assert tables["visits"].masked.tolist() == [count is None for count in expected]
    assert tables["visits"].share.notna().all() == (base == 1)
    assert "undeclared" not in tables and "undeclared" not in tables["visits"]


@pytest.mark.parametrize("source", [planted, lambda: hdps_duck.open_result(STORED)])
def test_every_whole_number_that_counts_patients_is_a_multiple(source):
    others = {"min_count", "k", "order", "group", "heaviest", "variables", "models"}
    others |= {"total", "above_limit", "without_smd"}  # these count covariates
    for name, table in shareable(source()).items():
        counts = table.select_dtypes("integer").drop(columns=list(others), errors="ignore").astype(float)
        assert not (counts % 5 > 0).any(axis=None), name


def test_a_limit_of_one_gives_exact_figures():
    for name, table in shareable(with_report(planted(), min_count=1, show_note_words=True)).items():
        columns = table.columns.intersection(planted().tables[name].columns)
        assert not table.masked.any()
        pd.testing.assert_frame_equal(table[columns], planted().tables[name][columns], check_dtype=False)


def test_a_crude_estimate_is_that_of_the_rounded_counts():
    rows = shareable(run(events(47, 83)))["estimates"].query("analysis == 'crude'").set_index("measure")
    ratio, error = (45 / 300) / (85 / 300), math.sqrt(1 / 45 - 1 / 300 + 1 / 85 - 1 / 300)
    expected = [round(ratio * math.exp(z * error), 2) for z in (0, -1.96, 1.96)]
    assert rows.loc["risk_ratio", ["estimate", "ci_lower", "ci_upper"]].tolist() == expected
    assert rows.estimate["odds_ratio"] == round(45 * 215 / (255 * 85), 2)
    assert rows.estimate["risk_difference"] == round(45 / 300 - 85 / 300, 3)
    assert rows.approximate.all()


@pytest.mark.parametrize("analysis", [{}, {"adjustment": "matching"}, {"estimand": "att"}])
def test_the_primary_estimate_is_true_to_its_last_digit(analysis):
    result = run(events(47, 83), analysis=analysis)
    released, exact = (
        each["estimates"].query("analysis == 'predefined'") for each in (shareable(result), result.tables)
    )
    for column in ("estimate", "ci_lower", "ci_upper"):
        assert released[column].tolist() == pytest.approx(exact[column].tolist(), abs=0.005)
    assert not released.approximate.any()


def test_a_second_matched_analysis_cannot_be_taken_from_the_first():
    sensitivity = {"trimmed": {"trim": "asymmetric", "trim_at": 0.05}, "same": {"seed": 3}}
    analysis = {"estimand": "att"}
    rows = shareable(run(analysis=analysis, sensitivity=sensitivity))["estimates"]
    moved = rows.groupby("analysis").approximate.all().to_dict()
    assert moved == {"crude": True, "predefined": False, "trimmed": True, "same": False}


def test_no_events_and_a_few_look_alike():
    none, few = (shareable(run(events(count, 83))) for count in (0, 2))
    for name in ("estimates", "e_values", "incidence"):
        pd.testing.assert_frame_equal(none[name], few[name])
    assert few["estimates"].status.str.startswith("masked").all()


def test_a_subgroup_without_an_arm_looks_like_one_with_a_few():
    def isle(in_a):
        site = np.where((in_a > IDS) | (IDS >= 560), "isle", "north")
        rows = shareable(run({"site": site}, BACKGROUND, {"subgroups": ["site"]}))["subgroups"]
        return rows.query("level == 'isle'")

    pd.testing.assert_frame_equal(isle(0), isle(3))


def test_table_1_and_the_ranking_agree_with_the_rounded_counts():
    exact = planted().covariates.query("outcome == 'common' and code == 'C3'").iloc[0]
    c1, c0, cases = (
        5 * round(exact[name] / 5) for name in ("patients_target", "patients_comparator", "events")
    )
    p1, p0, rr_cd = c1 / 500, c0 / 700, cases / (c1 + c0) / ((300 - cases) / (1200 - c1 - c0))
    row = shown()["covariates"].query("outcome == 'common' and code == 'C3'").iloc[0]
    bias = (p1 * (rr_cd - 1) + 1) / (p0 * (rr_cd - 1) + 1)
    assert (row.pc1, row.pc0, row.rr_cd, row.bias) == pytest.approx((p1, p0, rr_cd, bias))
    row = shown()["balance"].query("outcome == 'common' and code == 'C3' and analysis == 'crude'").iloc[0]
    assert row.smd == round((p1 - p0) / math.sqrt((p1 * (1 - p1) + p0 * (1 - p0)) / 2), 3)


def test_ranks_follow_the_scores_that_are_shown():
    rows = shown()["covariates"].query("outcome == 'common'")
    assert rows["rank"].isna().all()
    assert rows["order"].dropna().tolist() == list(range(1, rows["bias"].notna().sum() + 1))
    assert rows["abs_log_bias"].dropna().is_monotonic_decreasing


def test_no_other_table_keeps_the_rank_order():
    rows = shown()["balance"].query("outcome == 'common' and analysis == 'top_5' and dimension == 'dx'")
    assert rows["code"].is_monotonic_increasing
    assert rows["in_model"].isna().all()
    terms = shown()["coefficients"].query("outcome == 'common' and analysis == 'hdps'")["term"]
    terms = terms[terms.str.startswith("dx ")]
    assert len(rows) > 2 and len(terms) > 2 and terms.is_monotonic_increasing


def test_a_covariate_that_one_arm_nearly_lacks_still_shows_as_unbalanced():
    rows = shown()["balance"].query("outcome == 'common' and analysis == 'crude' and covariate == 'seldom'")
    exact = planted().balance.query("outcome == 'common' and analysis == 'crude' and covariate == 'seldom'")
    assert rows.patients_target.isna().item() and rows.patients_comparator.item() == 40
    assert rows.smd.item() == pytest.approx(exact.smd.item(), abs=0.1)
    assert "seldom" in shown()["positivity"].covariate.array


def test_a_dropped_patient_leaves_no_trace_in_most_weighted_figures():
    """Patient 0 had outcome z before entry, and has every other code. Exact figures would say which."""
    codes = {
        name: np.union1d(ids, [0]) if int(name[1:]) % 2 else ids[ids > 0] for name, ids in BACKGROUND.items()
    }
    entry = pd.Timestamp("2020-01-01")
    later = pd.Series(entry + pd.Timedelta(days=50), IDS).where(IDS % 4 == 1)
    columns = {"index_date": entry, "end": entry + pd.Timedelta(days=99), "y": later}
    columns["z"] = later.mask(IDS == 0, entry - pd.Timedelta(days=9))
    outcomes = {name: {"event_date": name} for name in "yz"}
    analysis = {"ranking": "exposure", "k": "all", "shared_score": False}
    result = run(columns, codes, {"end_date": "end"}, outcomes=outcomes, analysis=analysis)

    def changed(tables):
        smd = tables["balance"].query("analysis == 'predefined'").dropna(subset="code")
        terms = tables["coefficients"].query("analysis == 'hdps' and term.str.startswith('dx')")
        both = (
            smd.pivot(index="code", columns="outcome", values="smd"),
            terms.pivot(index="term", columns="outcome", values="coefficient"),
        )
        return [((each.y - each.z).abs() > 0.004).sum() for each in both]

    assert min(changed(result.tables)) >= 6
    assert max(changed(shareable(result))) <= 3
    # The counts are those of the wider outcome, even where one patient less would round another way.
    columns = ["patients_target", "patients_comparator"]
    exact, released = (
        tables["balance"].query("analysis == 'crude'").dropna(subset="code")
        for tables in (result.tables, shareable(result))
    )
    assert (
        exact.query("outcome == 'y' and code in ('C1', 'C3', 'C5', 'C7', 'C9', 'C11')").patients_target % 5
        == 3
    ).any()
    assert (released.groupby("code")[columns].nunique() == 1).all(axis=None)


def test_the_flow_adds_up():
    steps = shown()["attrition"].query("arm == 'A' and outcome != 'rare' and analysis != 'trimmed'")
    assert steps.patients.iloc[0] - steps.removed.iloc[1] == steps.patients.iloc[1] < 500


def test_a_rounded_value_stays_on_its_side_of_the_limit():
    checks = planted().diagnostics.query("check == 'equipoise' and analysis == 'hdps'")
    checks = checks.assign(value=[0.1996, 0.2004], result=["fail", "pass"])
    rows = shareable(replace(planted(), tables=planted().tables | {"diagnostics": checks}))["diagnostics"]
    assert rows.value.tolist() == [0.19, 0.21]


def test_the_test_of_interaction_leaves_out_a_masked_level():
    columns = {"site": np.select([IDS % 300 < 6, IDS % 3 == 0], ["isle", "north"], "south")}
    rows = shareable(run(columns, cohort={"subgroups": ["site"]}))["subgroups"].query(
        "measure == 'risk_ratio'"
    )
    assert rows.estimate.notna().tolist() == [False, True, True]
    statistic = np.log(rows.estimate).diff().iloc[2] ** 2 / (rows.std_error**2).sum()
    assert rows.p_interaction.tolist() == pytest.approx([chi2.sf(statistic, 1)] * 3, abs=0.005)


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ([0] * 50 + [7], 1),
        ([3] * 50 + [1, 5, 6], 3),
        ([0, 1] * 25 + [500], 1),
        ([1, 2, 3, np.nan], 2),
        ([4, 4], 0),
    ],
)
def test_the_patients_on_whom_a_mean_rests(values, count):
    assert varying(np.array(values, float)) == count


@pytest.mark.parametrize("stored", [True, False])
def test_a_mean_that_one_patient_sets_is_masked_even_in_a_result_that_did_not_count_them(stored):
    result = hdps_duck.run(fault("means"))
    kept = {name: table for name, table in result.tables.items() if stored or "variation" not in name}
    tables = shareable(replace(result, tables=kept))
    assert tables["incidence"].query("outcome == 'stays'").set_index("arm").sd.isna().to_dict() == {
        "B": False,
        "A": True,
    }
    assert tables["estimates"].query("outcome == 'stays'").estimate.isna().all()
    assert tables["balance"].query("covariate == 'age'").sd_target.notna().all()


def test_no_weight_of_one_patient_is_shown():
    assert shown()["weights"][["min", "max", "p99"]].isna().all(axis=None)
    assert shown()["heaviest_weights"].heaviest.min() == 10


def test_the_scores_of_a_model_of_one_category_are_masked():
    tables = shareable(run({"sex": np.where(IDS % 7 < 3, "F", "M")}, cohort={"covariates": ["sex"]}))
    assert tables["coefficients"].coefficient.isna().all() and tables["calibration"].mean_score.isna().all()
    assert tables["weights"][["median", "ess"]].isna().all(axis=None)
    assert tables["estimates"].estimate.notna().all()


@cache
def with_few_events(count):
    """RARE, in 12 patients of arm A and 6 of B, is selected with 1 event among them but not with 4."""
    ids = [*range(0, 4 * count, 4), *range(101, 149 - 4 * count, 4), *range(305, 329, 4)]
    return run(codes=BACKGROUND | {"RARE": ids}, analysis={"k": 2, "estimand": "overlap"})


def test_selection_does_not_tell_one_event_from_four():
    one, four = with_few_events(1), with_few_events(4)
    assert [each.covariates.set_index("code").selected["RARE"] for each in (one, four)] == [True, False]
    both = shareable(one), shareable(four)
    pd.testing.assert_frame_equal(*(tables["covariates"] for tables in both))
    for name, columns in {"balance": ["analysis", "code", "in_model"], "coefficients": ["term"]}.items():
        pd.testing.assert_frame_equal(*(tables[name][columns] for tables in both))
    assert both[0]["covariates"]["selected"].isna().sum() == 2


def test_exact_balance_does_not_mark_a_withheld_covariate():
    def smd(tables):
        return tables["balance"].query("analysis == 'hdps' and code == 'RARE'")["smd"].item()

    assert smd(with_few_events(1).tables) == pytest.approx(0, abs=1e-6)
    assert np.isnan(smd(shareable(with_few_events(1))))
    assert np.isnan(smd(shareable(with_few_events(4))))


@pytest.mark.parametrize("masked", [1, 4, 5, 9, 12])
def test_the_selections_shown_leave_it_open_how_many_masked_ones_were_selected(masked):
    seen = {}
    for chosen in range(masked + 1):
        telling = np.repeat([True, False, True], [chosen, 40, masked - chosen])
        selected = np.arange(len(telling)) < 20
        flags = np.where(_withhold_near_cut_off(selected, telling, 5), -1, selected)[~telling]
        seen.setdefault(tuple(flags), []).append(chosen)
        assert (flags == -1).sum() < 10
    assert min(map(len, seen.values())) >= min(5, masked + 1)


def test_the_ranked_codes_of_a_risk_score_leave_no_masked_count_between_neighbours():
    codes = pd.DataFrame({"code": list("cba"), "patients": 50, "events": [9, 3, 17], "selected": True})
    tables = shareable(replace(planted(), tables=planted().tables | {"risk_codes": codes}))
    assert tables["risk_codes"][["code", "events"]].to_numpy().tolist() == [["a", 15], ["c", 10]]


@pytest.mark.slow
def test_the_bundle_says_what_was_coarsened_and_names_no_word_of_a_note_or_lone_level(tmp_path):
    planted().export(tmp_path, figures=[])
    text = "".join(map(text_of, tmp_path.rglob("*.*"))).lower()
    assert "zanzibar" in planted().covariates["code"].str.lower().array
    assert [word for word in ("zanzibar", "quixote", "ada quill") if word in text] == []
    assert "every count was rounded to a multiple of 5" in text and "counts of 0 to 7 were masked" in text
    assert json.loads((tmp_path / "export.json").read_bytes())["counts"] == {
        "rounded_to": 5,
        "masked_below": 8,
    }


def test_words_of_notes_show_when_asked_for():
    codes = shareable(with_report(planted(), show_note_words=True))["covariates"]["code"]
    assert "zanzibar" in codes.str.lower().array


def test_the_notebook_obeys_the_rule():
    html = run(events(47, 83))._repr_html_()
    assert {"300", "45", "85"} <= set(cells := re.findall(r"<td>(\d+)", html))
    assert not {"302", "301", "47", "83"} & set(cells)
    assert "≈0.53 (" in html and "rounded to a multiple of 5" in html


def test_notes_say_that_a_risk_score_alone_used_no_selected_covariate():
    stored = hdps_duck.open_result(STORED)
    settings = stored.study.analysis.model_copy(update={"balance_on": "risk", "adjustment": "strata"})
    by_risk = replace(stored, study=stored.study.model_copy(update={"analysis": settings}))
    assert "It did not use the covariates" in prose(by_risk) and "It did not use" not in prose(stored)
    assert "the primary model" not in prose(by_risk)
    assert not [name for name in named_blocks(contents(view_of(by_risk)), Table) if "positivity" in name]
