"""The overview of many outcomes, and what is worked out once for those that share a score."""

from dataclasses import replace

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.disclosure import masking
from hdps_duck.disclosure.repeats import repeated_outcomes
from hdps_duck.disclosure.rounding import Masking
from hdps_duck.report.blocks import Figure, Table
from hdps_duck.report.contents import contents, named_blocks, registered_sections, view_of
from hdps_duck.report.page import render_page
from hdps_duck.report.view import LEAST_ROWS
from hdps_duck.simulation import simulate
from tests.report.studies import grid, grid_study, long_names

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mixed():
    """Small counts abound. Two outcomes have every patient, and two lack those who had one rare code."""
    settings = {"patients": 900, "codes": 60, "covariates": 5, "risk": 0.2, "arms": {"A": 1, "B": 1}}
    simulation = simulate(form="claims", outcomes=2, **settings)
    study = simulation.study(sensitivity={"top": {"k": 3}}, analysis={"k": 40, "ranking": "exposure"})
    rare = {"in": "dx", "codes": [simulation.tables["dx"]["code"].to_pandas().value_counts().index[-1]]}
    rx = simulation.tables["rx"].to_pandas()
    of_one_arm = rx[rx["code"].isin(study["cohort"]["arms"]["A"]["codes"])].sort_values("event_date")
    early = of_one_arm.drop_duplicates("patient_id").tail(30).assign(code="LONE")
    study["dimensions"]["lone"] = {
        "from": early,
        "date": "event_date",
        "candidates": False,
        "every_arm": False,
    }
    study["cohort"]["histories"]["lone"] = {"in": "lone", "codes": ["LONE"]}
    return hdps_duck.run(study | {"outcomes": study["outcomes"] | {"rare": rare, "again": rare}})


def test_the_overview_has_the_answer_of_every_outcome_and_comparison():
    chapters = contents(view_of(grid()))
    table, figure = chapters[0].panels[0].blocks
    answers = grid().estimates.query("analysis == 'hdps'").set_index(["outcome", "target"])["estimate"]
    assert (table.name, figure.name, len(table.cells), len(figure.rows)) == ("overview", "overview", 16, 16)
    for link, text in table.cells[["Outcome", "Estimate (95% CI)"]].to_numpy():
        assert float(text.split()[0]) == pytest.approx(answers[link.outcome, link.target], abs=0.005)
    for row in figure.rows.itertuples():
        assert row.estimate == pytest.approx(answers[row.outcome, row.target], abs=0.005)


def test_a_few_outcomes_have_no_overview():
    assert "overview" not in named_blocks(contents(view_of(long_names())), Table)


def test_a_blind_overview_has_the_diagnostics_alone():
    (table,) = contents(view_of(hdps_duck.run(grid_study(6, targets=1), blind=True)))[0].panels[0].blocks
    assert set(table.cells["Estimate (95% CI)"]) == {"withheld"}
    assert "Events" not in table.cells
    assert all("pass" in text for text in table.cells["Diagnostics"])


def test_masking_repeated_outcomes_once_gives_the_same_tables(mixed, monkeypatch):
    repeats = repeated_outcomes(Masking(mixed.tables, mixed.study))
    assert repeats == {("B", "outcome_2"): "outcome", ("B", "again"): "rare"}
    once = masking.shareable(mixed)
    monkeypatch.setattr(masking, "repeated_outcomes", lambda _: {})
    each = masking.shareable(mixed)
    assert list(once) == list(each) and each["balance"]["masked"].any() and len(each["positivity"])
    for tables in (once, each):
        summary = tables["balance_summary"]
        tables["balance_summary"] = summary.sort_values(
            ["outcome", "analysis", "covariates"], ignore_index=True
        )
    for name, expected in each.items():
        pd.testing.assert_frame_equal(once[name], expected, obj=name)


def test_outcomes_with_their_own_selection_repeat_nothing():
    assert repeated_outcomes(Masking(long_names().tables, long_names().study)) == {}


def shown(block):
    if isinstance(block, Table):
        return block.title, block.note, block.cells.to_dict("split")
    return (block.title, block.note, block.spec()) if isinstance(block, Figure) else block


@pytest.mark.parametrize("study", [None, long_names])
def test_a_part_that_is_built_once_shows_what_it_would_for_each_outcome(study, mixed):
    view = view_of(study() if study else mixed)
    parts = [part for section in registered_sections() for part in section.parts if part.reads]
    assert len(parts) > 8
    for part in parts:
        once, each = (list(way.panels(view)) for way in (part, replace(part, reads=None)))
        assert [(p.outcome, p.target, list(map(shown, p.blocks))) for p in once] == [
            (p.outcome, p.target, list(map(shown, p.blocks))) for p in each
        ]


def test_outcomes_on_one_score_have_the_very_same_figures_of_balance():
    figures = named_blocks(contents(view_of(grid())), Figure)
    assert figures["y0_arm_1_balance_by_rank"] is figures["y7_arm_1_balance_by_rank"]
    assert figures["y0_arm_1_balance_by_rank"] is not figures["y0_arm_2_balance_by_rank"]
    assert figures["y0_arm_1_risk_hdps"] is not figures["y7_arm_1_risk_hdps"]


def test_each_further_view_is_small_enough_for_500_to_take_under_10_mb():
    view = replace(view_of(grid()), room=LEAST_ROWS)
    chapters = contents(view)
    half = ["", *view.outcomes[:4]]
    fewer = [replace(each, panels=[p for p in each.panels if p.outcome in half]) for each in chapters]
    of_16, of_8 = (len(render_page(view, each).encode()) for each in (chapters, fewer))
    assert of_16 + (of_16 - of_8) / 8 * (500 - 16) < 10e6


def test_the_names_and_rows_of_every_view_can_be_found_as_plain_text():
    view = view_of(long_names())
    chapters = contents(view)
    page = render_page(view, chapters)
    *_, last = (each for each in named_blocks(chapters, Table).values() if each.name == "top covariates")
    for _, _, code, label, recurrence, share, *_ in last.cells.to_numpy():
        assert f"|{code}|{label}|{recurrence}\t{share}\t" in page
