"""The section Empirical covariates: which were selected, and why."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, Text, label_of, tabulate
from hdps_duck.report.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    ROW,
    ROWS,
    WIDTH,
    chart,
    hover,
    legend_of,
    legend_text,
    reference,
    row_figures,
    row_labels,
    styles,
)
from hdps_duck.report.covariates import (
    LOOKS,
    NAMING,
    NOT_SELECTED,
    SELECTED,
    SELECTION_MASKED,
    SELECTION_UNUSED,
    empirical_names,
    selection_status,
)
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View

TOP, TOP_INSTRUMENTS = 20, 10
LONGEST_HEADING = 20  # letters of the name of an arm
LEGEND = (
    "RR treatment: prevalence in the target arm over that in the comparator. RR outcome: risk with the"
    " covariate over risk without it. Bias: the Bross multiplier."
)
# For each ranking by a formula, the ratio whose absolute log is the score, and the heading of that ratio.
RANKED_RATIOS = {
    "bross": ("bias", "Bias"),
    "exposure": ("rr_ce", "RR treatment"),
    "outcome": ("rr_cd", "RR outcome"),
}

MOST_TAGS, TAG_LETTERS, MOST_CHAPTERS = 8, 20, 40

CHAPTER_LABELS = 300  # pixels

USUAL, INSTRUMENT, OUTLYING = "Selected", "Instrument-like", "Outlying"


@part("sample", "covariates")
def leading(view: View) -> Iterator[Block]:
    rows, settings = view["covariates"], view.study.analysis
    ranked = rows[rows["order"].notna()]
    if view.by_risk_alone:
        yield Text(SELECTION_UNUSED)
    # With so little room, the table of the candidates has no other rows than this one would.
    if view.room > TOP and len(top := ranked[ranked["selected"].fillna(True)].head(TOP)):
        title = f"The {len(top)} highest-ranked covariates, {view.versus}"
        note = _legend(view) + _unranked(rows)
        yield Table("top covariates", title, _cells(view, top), note, ranked_by=_ranked_by(view))
    if len(instruments := ranked[ranked["instrument_like"].eq(True)]):
        note = (
            f"Strongly related to treatment (|ln RR| above {settings.instrument_exposure:g}) and hardly to"
            f" the outcome (below {settings.instrument_outcome:g}). Adjusting for them can add bias and"
            " variance."
        )
        note += wording.first_of(min(len(instruments), TOP_INSTRUMENTS), len(instruments))
        cells = _cells(view, instruments.head(TOP_INSTRUMENTS), Selected=_selected)
        title = f"The highest-ranked instrument-like covariates, {view.versus}"
        yield Table("instruments", title, cells, note, ranked_by=_ranked_by(view))


@part("sample", "covariates")
def every_candidate(view: View) -> Iterator[Block]:
    """In the order of the ranking. If there is no room for all, the selected ones are kept."""
    rows = view["covariates"]
    selected_first = rows["selected"].fillna(True).sort_values(ascending=False, kind="stable")
    shown = rows.loc[selected_first.index[: view.room].sort_values()]

    def status(row: Any) -> str | None:
        if pd.isna(row.selected):
            return None
        chosen = "selected" if getattr(row, "in_model", True) else "selected, not kept"
        return ", ".join([chosen] * bool(row.selected) + ["instrument-like"] * (row.instrument_like is True))

    cells = _cells(view, shown.astype({"instrument_like": object}), Status=status)
    note = _legend(view) + _unranked(rows) + wording.first_of(len(shown), len(rows))
    which = (
        "Every candidate covariate"
        if len(shown) == len(rows)
        else f"{len(shown):,} of the {len(rows):,} candidate covariates"
    )
    elsewhere = wording.elsewhere(len(shown), len(rows), "covariates")
    yield Table(
        "candidates",
        f"{which}, {view.versus}",
        cells,
        note,
        15,
        elsewhere=elsewhere,
        ranked_by=_ranked_by(view),
    )


def _cells(view: View, rows: pd.DataFrame, **more: Any) -> pd.DataFrame:
    """The columns that every table of covariates has, and then any `more`."""
    # Long names would take the labels' room, and the title says which arm is which.
    arms = view.target, view.comparator
    target, comparator = arms if max(map(len, arms)) <= LONGEST_HEADING else ("target", "comparator")
    columns = {
        "Rank": lambda row: formats.count(row.order),
        "Dimension": lambda row: row.dimension,
        "Code": lambda row: row.code,
        "Label": label_of,
        "Recurrence": _recurrence,
        f"% of {target}": lambda row: formats.number(100 * row.pc1, 1),
        f"% of {comparator}": lambda row: formats.number(100 * row.pc0, 1),
        "RR treatment": lambda row: formats.number(row.rr_ce),
        "RR outcome": lambda row: formats.number(row.rr_cd),
        "Bias": lambda row: formats.number(row.bias, 3),
    }
    if ranked := RANKED_RATIOS.get(view.study.analysis.ranking):
        columns["Score"] = lambda row: _score(getattr(row, ranked[0]))
    cells = tabulate(_uncorrected(rows), columns | more)
    return cells if rows["label"].notna().any() else cells.drop(columns="Label")


def _score(ratio: float) -> str | None:
    return formats.number(abs(math.log(ratio)), 4) if pd.notna(ratio) and ratio > 0 else None


def _ranked_by(view: View) -> tuple[str, ...]:
    ranked = RANKED_RATIOS.get(view.study.analysis.ranking)
    return (ranked[1], "Score") if ranked else ()


def _recurrence(row: Any) -> str:
    text = f"{row.level} (\N{GREATER-THAN OR EQUAL TO}{row.min_count})"
    return text.replace("_", " ").replace(" ", "\N{NO-BREAK SPACE}")


def _selected(row: Any) -> str | None:
    return wording.yes_or_no(row.selected)


def _legend(view: View) -> str:
    derived = " These and the ranks come from rounded counts; the selection used the exact ones."
    score = "".join(
        f" Score: the absolute log of {name}, which gives the rank." for name in _ranked_by(view)[:1]
    )
    return LEGEND + score + derived * view.rounded


def _uncorrected(rows: pd.DataFrame) -> pd.DataFrame:
    """Shows a prevalence of 0 as 0, whatever the correction for empty cells made of it."""
    sides = {"pc1": "patients_target", "pc0": "patients_comparator"}
    is_empty = {share: rows[count].to_numpy(float, na_value=1) == 0 for share, count in sides.items()}
    return rows.assign(**{share: np.where(empty, 0, rows[share]) for share, empty in is_empty.items()})


def _unranked(rows: pd.DataFrame) -> str:
    """Sentences for a note, on the covariates whose score is masked and which therefore have no rank."""
    hidden = rows["order"].isna().sum()
    if not hidden:
        return ""
    note = f" Ranks count only the covariates whose score can be shown, and leave out {hidden:,}."
    return note + wording.masked_selection(rows["selected"])


@reads_no_outcome(
    covariates=[*NAMING, "level", "chapter", "pc1", "pc0", "patients_target", "patients_comparator"]
)
@part("sample", "covariates")
def prevalences_and_chapters(view: View) -> Iterator[Block]:
    yield from _prevalences(view)
    yield from _chapters(view)


@part("sample", "covariates")
def scores(view: View) -> Iterator[Block]:
    """The Bross scores of the selected covariates, and the two associations from which they come."""
    rows = view["covariates"]
    ranked = rows[rows["selected"].fillna(False) & rows["order"].notna()]
    if ranked.empty:
        return
    shown = ranked.head(view.room)
    shown = shown.assign(name=empirical_names(shown))
    note = _unranked(rows) + wording.first_of(len(shown), len(ranked))
    title = f"Bross scores of the selected covariates, {view.versus}"
    drawn = shown[["order", "name", "abs_log_bias"]].assign(dimension=legend_text(shown["dimension"]))
    yield Figure("bross scores", title, bross_chart(_dimensions(rows)), drawn, note.strip())
    yield from _strengths(view, shown)


@chart
def bross_chart(dimensions: tuple[str, ...]) -> Any:
    """Rows: order, name, dimension, abs_log_bias."""
    points = alt.Chart(ROWS).mark_point(filled=True, size=28, opacity=0.9)
    return points.encode(
        x=alt.X(
            "order:Q",
            title="Rank",
            axis=alt.Axis(grid=False, tickMinStep=1),
            scale=alt.Scale(nice=False, padding=8),
        ),
        y=alt.Y("abs_log_bias:Q", title="Absolute log of the Bross bias", axis=alt.Axis(tickCount=5)),
        color=_dimension_colour(dimensions),
        tooltip=hover(name="Covariate", order="Rank", abs_log_bias="|ln bias|"),
    ).properties(width=WIDTH, height=240)


def _strengths(view: View, rows: pd.DataFrame) -> Iterator[Figure]:
    """Plots each covariate's association with the outcome against that with treatment."""
    rows = rows[(rows["rr_ce"] > 0) & (rows["rr_cd"] > 0)]
    if rows.empty:
        return
    sizes = np.log(rows[["rr_ce", "rr_cd"]]).abs().set_axis(["exposure", "outcome"], axis=1)
    lower, upper = sizes.quantile(0.25), sizes.quantile(0.75)
    outlying = (sizes > upper + 3 * (upper - lower)).any(axis=1)
    role = np.select([rows["instrument_like"].eq(True), outlying], [INSTRUMENT, OUTLYING], USUAL)
    tags = (rows["dimension"] + " " + rows["code"]).where(_room_for_a_tag(sizes, role != USUAL), "")
    tags = [wording.wrapped(tag, TAG_LETTERS) for tag in tags]
    settings = view.study.analysis
    note = (
        "Instrument-like covariates lie right of and below the dashed lines. An outlying one is more than"
        " three interquartile ranges above the upper quartile on either axis."
    )
    chart = strengths_chart(settings.instrument_exposure, settings.instrument_outcome)
    title = f"Association of the selected covariates with treatment and with {view.outcome}, {view.versus}"
    yield Figure(
        "associations", title, chart, sizes.round(3).assign(name=rows["name"], role=role, tag=tags), note
    )


def _room_for_a_tag(sizes: pd.DataFrame, wanted: np.ndarray) -> np.ndarray:
    """Which points get their name beside them: the farthest first, unless it would cover another point."""
    places, tagged = (sizes / sizes.max()).to_numpy(), np.zeros(len(sizes), bool)
    for point in sorted(np.flatnonzero(wanted), key=lambda point: -places[point].max()):
        across, up = (places - places[point]).T
        # A tag reaches 12% of the way across the chart, to the right of its point.
        covered = (across > -0.12 * tagged) & (across < 0.12) & (np.abs(up) < 0.03)
        tagged[point] = not covered.any() and tagged.sum() < MOST_TAGS
    return tagged


@chart
def strengths_chart(exposure_limit: float, outcome_limit: float) -> Any:
    """Rows: name, role, exposure, outcome, tag (the text beside a point)."""
    looks = {USUAL: (BLUE, "circle"), INSTRUMENT: (RED, "triangle-up"), OUTLYING: (PURPLE, "square")}
    base = alt.Chart(ROWS).encode(
        x=alt.X("exposure:Q", title="Association with treatment, |ln RR|", axis=alt.Axis(tickCount=6)),
        y=alt.Y("outcome:Q", title="Association with the outcome, |ln RR|", axis=alt.Axis(tickCount=6)),
    )
    details = hover(name="Covariate", exposure="|ln RR| treatment", outcome="|ln RR| outcome")
    return alt.layer(
        reference(x=exposure_limit, dashed=True),
        reference(y=outcome_limit, dashed=True),
        base.mark_point(filled=True, size=36, opacity=0.7).encode(tooltip=details, **styles("role", looks)),
        base.mark_text(aria=False, align="left", dx=7, fontSize=11).encode(text="tag:N"),
    ).properties(width=WIDTH - 120, height=360)


def _prevalences(view: View) -> Iterator[Block]:
    known = _uncorrected(view["covariates"]).dropna(subset=["pc1", "pc0"])
    if known.empty:
        return
    rows = known.head(view.room)[::-1]  # the highest ranked are drawn last, over the others
    drawn = rows[["pc1", "pc0"]].assign(name=empirical_names(rows), role=selection_status(rows["selected"]))
    note = "Square-root axes. The dashed lines are ratios of 0.5 and 2."
    note += wording.left_out(len(view["covariates"]), len(known), len(rows))
    title = f"Prevalence of the candidates in each arm, {view.versus}"
    yield Figure("prevalence", title, prevalence_chart(view.target, view.comparator), drawn, note)


@chart
def prevalence_chart(target: str, comparator: str) -> Any:
    """Rows: name, role, pc1, pc0."""
    axis = alt.Axis(format="~%", values=[0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1])
    scale = alt.Scale(type="sqrt", domain=[0, 1])
    points = alt.Chart(ROWS).mark_point(filled=True, size=24, opacity=0.75)
    return alt.layer(
        points.encode(
            x=alt.X(
                "pc0:Q",
                title=wording.wrapped(f"Prevalence in {comparator}", 70).split("\n"),
                axis=axis,
                scale=scale,
            ),
            y=alt.Y(
                "pc1:Q",
                title=wording.wrapped(f"Prevalence in {target}", 70).split("\n"),
                axis=axis,
                scale=scale,
            ),
            tooltip=[
                *hover(name="Covariate"),
                alt.Tooltip("pc1:Q", title="Target", format=".2%"),
                alt.Tooltip("pc0:Q", title="Comparator", format=".2%"),
            ],
            **styles("role", {role: LOOKS[role] for role in (NOT_SELECTED, SELECTION_MASKED, SELECTED)}),
        ),
        reference(x=0, y=0, x2=1, y2=1),
        reference(x=0, y=0, x2=1, y2=0.5, dashed=True),
        reference(x=0, y=0, x2=0.5, y2=1, dashed=True),
    ).properties(width=440, height=440)


def _chapters(view: View) -> Iterator[Block]:
    rows = view["covariates"]
    if not rows["selected"].any():
        return
    names = [
        f"{dimension}: {chapter}" if isinstance(chapter, str) else dimension
        for dimension, chapter in zip(rows["dimension"], rows["chapter"], strict=True)
    ]
    counts = (
        rows.assign(name=names)
        .groupby(["dimension", "name"])["selected"]
        .agg(selected="sum", candidates="size")
    )
    counts = counts[counts["selected"] > 0].reset_index()
    drawn = counts.nlargest(MOST_CHAPTERS, "selected").sort_values("dimension", kind="stable")
    totals = counts.groupby("dimension")["selected"].sum()
    note = f"By dimension: {formats.listed(f'{total:,} from {name}' for name, total in totals.items())}."
    note += wording.masked_selection(rows["selected"]) + wording.first_of(len(drawn), len(counts))
    title = f"Selected covariates by dimension and chapter, {view.versus}"
    drawn = drawn.assign(dimension=legend_text(drawn["dimension"]))
    spec = partial(chapter_chart, _dimensions(rows))
    yield from row_figures("chapters", title, spec, drawn, note, label="name", width=CHAPTER_LABELS)


@chart
def chapter_chart(dimensions: tuple[str, ...], height: int) -> Any:
    """Rows: y, lines, name, dimension, selected, candidates."""
    x = alt.X("selected:Q", title="Selected covariates", axis=alt.Axis(tickMinStep=1, tickCount=8))
    base = alt.Chart(ROWS).encode(x=x, y=ROW)
    details = hover(name="Group", selected="Selected", candidates="Candidates")
    return alt.layer(
        row_labels(),
        base.mark_bar(orient="horizontal", size=13).encode(
            color=_dimension_colour(dimensions), tooltip=details
        ),
        base.mark_text(align="left", dx=4, fontSize=11).encode(text="selected:Q"),
    ).properties(width=WIDTH + 20 - CHAPTER_LABELS, height=height)


def _dimensions(rows: pd.DataFrame) -> tuple[str, ...]:
    return tuple(legend_text(sorted(rows["dimension"].unique())))


def _dimension_colour(dimensions: tuple[str, ...]) -> alt.Color:
    colours = [BLUE, ORANGE, GREEN, PURPLE, RED, GREY, "#56b4e9", "#6b4f2a"]
    scale = alt.Scale(domain=list(dimensions), range=colours)
    return alt.Color("dimension:N", scale=scale, legend=legend_of(dimensions))


@part("study", "unmapped")
def unmapped(view: View) -> Iterator[Block]:
    """How many records of an OMOP CDM could not be used, because they have no concept."""
    columns = {
        "Dimension": lambda row: row.dimension,
        "Arm": lambda row: row.arm,
        "Records in the window": lambda row: view.count(row.records),
        "Without a concept": lambda row: wording.pair(view.count(row.unmapped), formats.percent(row.share)),
    }
    note = "Records with concept 0 are left out. A share that differs by arm may hide confounding."
    yield Table("unmapped", "Records without a standard concept", tabulate(view["unmapped"], columns), note)


SECTION = Section(
    "Empirical covariates", [leading, scores, prevalences_and_chapters, every_candidate, unmapped]
)
