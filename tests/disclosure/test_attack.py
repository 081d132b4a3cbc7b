"""A solver reads a bundle, and tries to pin a small count or one patient's value.

The variable HDPS_DUCK_ATTACKS sets how many generated studies the slow test tries.
"""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.disclosure import masking
from hdps_duck.disclosure.masking import shareable
from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.page import render_page
from hdps_duck.report.view import whole_study
from hdps_duck.results.storage import read_csv, write_csv
from hdps_duck.tables import VARYING, declared_tables
from tests.disclosure.attack.reader import ARMS, Reader
from tests.disclosure.attack.relations import ALL
from tests.disclosure.attack.studies import RACES, fault, generated
from tests.report.studies import with_report

pytestmark = pytest.mark.slow

QUICK = (5, 10, 11)
SLOW = [seed for seed in range(int(os.environ.get("HDPS_DUCK_ATTACKS", "24"))) if seed not in QUICK]
KNOWLEDGE = {"levels": RACES, "up_to_two": ["attacks"], "lone": ["stays"]}
RACE_UNKNOWN = ("death", "crude", "A", ALL, "less", tuple(("has", race, None) for race in RACES))
SECRETS = {
    "subtraction": {("death", "crude", "A", ("has", "sex", "[masked 1]")): 2},
    "means": {
        ("death", "crude", "B", ("has", "attacks", 2)): 2,
        RACE_UNKNOWN: 3,
        ("stays", "A", "value"): 17,
    },
    "truncation": {("death", "predefined", "A", ("truncated",)): 2},
}


def hints(result):
    """What the reader is told beside the bundle, so as never to fail for want of a guess."""
    told, incidence = {}, result.incidence.set_index(["outcome", "arm"])
    for name in ("covariate_variation", "outcome_variation"):
        for row in result.tables[name].to_dict("records"):
            for arm, column in zip(ARMS.values(), VARYING, strict=True):
                told.setdefault((row["outcome"], row.get("covariate"), arm), row[column])
    for (outcome, arm), size in incidence.patients.items():
        told[outcome, "dropped", arm] = incidence.patients["death", arm] - size
    for key, rows in result.weights.query("weights == 'used'").groupby(["outcome", "analysis"]):
        below = rows.patients.sum() - 1
        told[*key, "no tied weights"] = rows.truncated.sum() == below - below * 99 // 100
    return told


def reader(study, result, base):
    tables = shareable(with_report(result, min_count=base))
    return Reader(tables, base, study["analysis"], **KNOWLEDGE, hints=hints(result))


@cache
def ran(make, which):
    return make(which), hdps_duck.run(make(which))


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)])
def test_nothing_is_pinned_in_a_generated_study(seed):
    study, base = generated(seed), {2: 11, 6: 6}.get(seed % 8, 5)
    result = ran(generated, seed)[1] if seed in QUICK else hdps_duck.run(study)
    puzzle, truth = reader(study, result, base).puzzle, reader(study, result, 1).shown
    assert puzzle.pinned(base) == {}
    # A reader who had misread a figure could miss a secret, so the true counts must fit all that was read.
    assert puzzle.allows({name: count for name, count in truth.items() if name in puzzle.bounds})
    assert any(0 < count < 5 for count in truth.values())


def test_exact_figures_give_every_kind_of_secret_away():
    found = {}
    for seed in (0, 5, 10):
        found |= reader(*ran(generated, seed), 1).puzzle.pinned(5)
    names = " ".join(map(str, found))
    for secret in (
        "'value'",
        "'dropped'",
        "dropped with",
        "'attacks', 2",
        "truncated",
        "events with",
        "'event by'",
    ):
        assert secret in names, secret


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("covariates", ("pc1", "pc0")),
        ("balance", ("mean_target", "mean_comparator", "sd_target", "sd_comparator")),
        ("incidence", ("mean", "sd")),
    ],
)
def test_rounding_the_counts_alone_would_not_do(monkeypatch, table, columns):
    declared = declared_tables()
    derive = declared[table].derive

    def leaving_some_exact(exact, shown, source):
        return derive(exact, shown, source).assign(**exact[list(columns)])

    declared[table] = replace(declared[table], derive=leaving_some_exact)
    monkeypatch.setattr(masking, "declared_tables", lambda: declared)
    assert reader(*ran(generated, 10), 5).puzzle.pinned(5)


@pytest.mark.parametrize("kind", SECRETS)
def test_masking_table_by_table_gave_secrets_away(kind):
    files = (Path(__file__).parent / "attack" / "masked_by_table" / kind).glob("*.csv")
    tables = {path.stem: pd.read_csv(path) for path in files}
    found = Reader(tables, 1, fault(kind)["analysis"], **KNOWLEDGE).puzzle.pinned(5)
    assert SECRETS[kind].items() <= found.items()


@pytest.mark.parametrize("kind", [*SECRETS, "overreach"])
def test_the_same_studies_give_nothing_away_under_the_rule(kind):
    assert reader(*ran(fault, kind), 1).puzzle.pinned(5)
    assert reader(*ran(fault, kind), 5).puzzle.pinned(5) == {}


def test_one_dropped_patient_does_not_blank_an_outcome():
    before = pd.read_csv(Path(__file__).parent / "attack" / "masked_by_table" / "overreach" / "incidence.csv")
    assert before.query("outcome == 'stroke'").patients.isna().all()
    stroke = view_of(ran(fault, "overreach")[1]).only("outcome", "stroke")
    rates = stroke["incidence"].set_index("arm")
    assert rates[["patients", "events"]].to_dict("list") == {"patients": [1010, 990], "events": [200, 195]}
    exact = ran(fault, "overreach")[1].incidence.query("outcome == 'stroke'").rate_per_1000_years
    assert rates.rate_per_1000_years.tolist() == pytest.approx(exact.tolist(), rel=0.02)
    assert stroke["estimates"].estimate.notna().all()
    assert stroke["balance"][["mean_target", "mean_comparator", "smd"]].notna().all(axis=None)
    assert stroke["curves"].groupby(["analysis", "arm"]).risk.count().min() > 30


def test_the_page_holds_no_number_that_the_tables_of_the_bundle_lack(tmp_path):
    """So a solver that has read those tables has read the page, its figures and their captions too."""
    result = ran(generated, QUICK[0])[1]
    result.export(tmp_path / "bundle", figures=[], documents=False)
    tables = {
        name: read_csv(tmp_path / "bundle" / f"{name}.csv", write_csv(table, tmp_path / "types.csv")).astype(
            table.dtypes
        )
        for name, table in shareable(result).items()
    }
    run = {name: result.run[name] for name in ("format_version", "finished", "versions", "blind")}
    view = whole_study(result.study, run, tables)
    assert (tmp_path / "bundle" / "report.html").read_text(encoding="utf-8") == render_page(
        view, contents(view)
    )
