"""Figures of the empirical covariates: their scores, prevalences and chapters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdps_duck.report import formats
from hdps_duck.report.blocks import Block, Figure
from hdps_duck.report.charts import covariates as charts
from hdps_duck.report.charts.balance import roles
from hdps_duck.report.naming import empirical_names
from hdps_duck.report.sections.covariates import uncorrected, unranked
from hdps_duck.report.view import View, part

MOST_TAGS, MOST_CHAPTERS = 8, 40


@part("sample", "covariates")
def figures(view: View) -> Iterator[Block]:
    everything, dimensions = view["covariates"], tuple(view["covariates"]["dimension"].sort_values().unique())
    ranked = everything[everything["selected"].fillna(False) & everything["order"].notna()]
    scored = ranked.head(view.room).pipe(lambda rows: rows.assign(name=empirical_names(rows)))
    more = unranked(everything) + formats.first_of(len(scored), len(ranked))
    if len(scored):
        title = f"Bross scores of the selected covariates, {view.versus}"
        drawn = scored[["order", "name", "dimension", "abs_log_bias"]]
        yield Figure("bross scores", title, charts.bross_scores(dimensions), drawn, more.strip())
        yield from _strengths(view, scored)
    known = uncorrected(everything).dropna(subset=["pc1", "pc0"])
    if len(rows := known.head(view.room)[::-1]):
        drawn = rows[["pc1", "pc0"]].assign(name=empirical_names(rows), role=roles(rows["selected"]))
        note = "Square-root axes. The dashed lines are ratios of 0.5 and 2."
        note += formats.left_out(len(everything), len(known), len(rows))
        title = f"Prevalence of the candidates in each arm, {view.versus}"
        yield Figure("prevalence", title, charts.prevalences(view.target, view.comparator), drawn, note)
    if everything["selected"].any():
        yield _chapters(view, everything, dimensions)


def _strengths(view: View, rows: pd.DataFrame) -> Iterator[Figure]:
    rows = rows[(rows["rr_ce"] > 0) & (rows["rr_cd"] > 0)]
    if rows.empty:
        return
    sizes = np.log(rows[["rr_ce", "rr_cd"]]).abs().set_axis(["exposure", "outcome"], axis=1)
    lower, upper = sizes.quantile(0.25), sizes.quantile(0.75)
    outlying = (sizes > upper + 3 * (upper - lower)).any(axis=1)
    role = np.select(
        [rows["instrument_like"].eq(True), outlying], [charts.INSTRUMENT, charts.OUTLYING], charts.USUAL
    )
    tags = (rows["dimension"] + " " + rows["code"]).where(_room_for_a_tag(sizes, role != charts.USUAL), "")
    settings = view.study.analysis
    note = (
        "Instrument-like covariates lie right of and below the dashed lines. An outlying one is more than"
        " three interquartile ranges above the upper quartile on either axis."
    )
    chart = charts.strengths(settings.instrument_exposure, settings.instrument_outcome)
    title = f"Association of the selected covariates with treatment and with {view.outcome}, {view.versus}"
    yield Figure(
        "associations", title, chart, sizes.round(3).assign(name=rows["name"], role=role, tag=tags), note
    )


def _room_for_a_tag(sizes: pd.DataFrame, wanted: np.ndarray) -> np.ndarray:
    """The farthest points first, skipping any whose text would cover another point."""
    places, tagged = (sizes / sizes.max()).to_numpy(), np.zeros(len(sizes), bool)
    for point in sorted(np.flatnonzero(wanted), key=lambda point: -places[point].max()):
        across, up = (places - places[point]).T
        covered = (across > -0.12 * tagged) & (across < 0.12) & (np.abs(up) < 0.03)
        tagged[point] = not covered.any() and tagged.sum() < MOST_TAGS
    return tagged


def _chapters(view: View, rows: pd.DataFrame, dimensions: tuple[str, ...]) -> Figure:
    chapters = zip(rows["dimension"], rows["chapter"], strict=True)
    names = [
        f"{dimension}: {chapter}" if isinstance(chapter, str) else dimension
        for dimension, chapter in chapters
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
    note += formats.withheld(rows["selected"])
    title = f"Selected covariates by dimension and chapter, {view.versus}"
    return Figure(
        "chapters",
        title,
        charts.by_chapter(dimensions),
        drawn,
        note + formats.first_of(len(drawn), len(counts)),
    )
