"""Whether the answer survives other choices."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED, NOTHING
from hdps_duck.report.blocks import Block, Figure, Table
from hdps_duck.report.charts import BLUE, ORANGE, ROWS, WIDTH, axis_at, chart, either, hover, reference
from hdps_duck.report.estimates import (
    ESTIMATE_DETAILS,
    by_measure,
    drawable,
    estimate_axis,
    estimate_text,
    forest,
    ticks,
    verdict,
)
from hdps_duck.report.view import View, changes, part
from hdps_duck.study.study import PREDEFINED, PRIMARY


@part("outcome")
def table(view: View) -> Iterator[Block]:
    if not view.study.sensitivity or view.blind:
        return
    for measure, rows in by_measure(view["estimates"]):
        lines: dict[str, dict[str, str]] = {}
        for row in rows.itertuples():
            line = lines.setdefault(row.analysis, {"Analysis": formats.analysis_name(row.analysis)})
            failed = "\N{DAGGER}" if verdict(row).result == "fail" else "\N{FIGURE SPACE}"
            line[f"{row.target} vs {row.comparator}"] = estimate_text(row) + failed
        title = f"{measure} for {view.outcome} in every analysis"
        note = (
            "Estimates with 95% intervals. \N{DAGGER} The analysis failed a diagnostic. Methods lists what"
            " each one changes."
        )
        yield Table(f"sensitivity {measure}", title, pd.DataFrame(lines.values()).fillna(NOTHING), note)


@part("sample")
def figures(view: View) -> Iterator[Block]:
    if not view.study.sensitivity or view.blind:
        return
    measure, rows = next(by_measure(view["estimates"]))
    rows = rows.assign(
        label=rows["analysis"].map(formats.analysis_name), primary=rows["analysis"] == view.main_analyses[-1]
    )
    yield from forest(
        "forest", f"{measure} for {view.outcome} in every analysis, {view.versus}", measure, rows
    )
    yield from _against_k(view, measure, rows)
    stopped = view["estimates"][~view["estimates"]["status"].str.startswith(("ok", MASKED))]
    if len(stopped):
        names = stopped["analysis"].map(formats.analysis_name).groupby(stopped["status"], sort=False).unique()
        cells = pd.DataFrame({"Analysis": names.map(formats.listed).array, "Reason": names.index})
        yield Table("not estimable", f"Why estimates are missing, {view.versus}", cells)


def _against_k(view: View, measure: str, rows: pd.DataFrame) -> Iterator[Figure]:
    """The analyses that differ from the primary one in `k` alone."""
    primary, candidates = view.study.analysis, len(view["covariates"])
    asked = {
        name: each.k for name, each in view.study.sensitivity.items() if set(changes(primary, each)) == {"k"}
    }
    sizes = asked | {PRIMARY: primary.k, PREDEFINED: 0}
    rows = rows[rows["analysis"].isin(sizes)]
    if "k" in rows:
        used = rows["k"]
    else:  # stored results of the first format do not state it
        used = rows["analysis"].map(lambda name: candidates if sizes[name] == "all" else sizes[name])
    drawn = drawable(rows).assign(k=used.clip(upper=candidates)).dropna().sort_values("k")
    if asked and drawn["k"].nunique() > 1:
        chart = against_k(
            measure, ticks(rows["measure"].iloc[0], drawn), tuple(drawn["k"].astype(int).tolist())
        )
        title = f"{measure} for {view.outcome} by the number of empirical covariates, {view.versus}"
        note = "The band is the 95% interval. At 0 the model holds the predefined covariates only."
        yield Figure("estimate by k", title, chart, drawn, note)


@chart
def against_k(measure: str, ticks: tuple[float, ...], sizes: tuple[int, ...]) -> Any:
    """Rows: k, label, estimate, ci_lower, ci_upper, text, checks."""
    x = alt.X("k:Q", title="Empirical covariates in the model", scale=alt.Scale(nice=False, padding=16))
    base = alt.Chart(ROWS).encode(x=x.axis(axis_at(sizes, grid=False)))
    return alt.layer(
        base.mark_area(color=BLUE, opacity=0.12).encode(
            y=alt.Y("ci_lower:Q", **estimate_axis(measure, ticks)), y2="ci_upper:Q"
        ),
        reference(y=1 if ticks else 0),
        base.mark_line(color=BLUE).encode(y="estimate:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(
            y="estimate:Q",
            color=either(alt.ColorValue, BLUE, {"datum.k == 0": ORANGE}),
            tooltip=hover(k="Covariates", **ESTIMATE_DETAILS),
        ),
    ).properties(width=WIDTH - 80, height=260)
