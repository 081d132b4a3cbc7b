"""The design as a diagram: every window in which the study looked at a patient's records, to scale."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from hdps_duck.formats import listed
from hdps_duck.report import charts
from hdps_duck.report.blocks import Figure
from hdps_duck.report.charts import BLUE, GREEN, INK, ORANGE, ROW, ROWS, chart, either
from hdps_duck.report.labels import readable
from hdps_duck.study import design
from hdps_duck.study.code_list import Lookup
from hdps_duck.study.study import Study
from hdps_duck.topics.methods.design_text import DESIGNS, prior_window
from hdps_duck.topics.methods.list_text import list_window
from hdps_duck.topics.methods.record_text import Days, lookback, windows

ELIGIBILITY, COVARIATES, FOLLOW_UP = "Eligibility", "Covariates", "Follow-up"
COLOURS = {ELIGIBILITY: ORANGE, COVARIATES: BLUE, FOLLOW_UP: GREEN}
LABELS, BARS = 320, 340  # pixels
NO_BREAK = "\N{NO-BREAK SPACE}"
MOST_NAMES = 4  # in one label
OPEN_END = 0.12  # how far a window without a limit runs on, as a share of all the days that are drawn


class Window(NamedTuple):
    purpose: str  # a key of `COLOURS`
    title: str
    days: Days


def design_windows(study: Study) -> list[Window]:
    """Every window of a study. One without dates has none."""
    if not design.is_dated(study):
        return []
    return [*_washouts(study), *_rules(study), *_covariates(study), *_follow_ups(study)]


def _washouts(study: Study) -> Iterator[Window]:
    cohort = study.cohort
    if cohort.washout:
        title = "Washout, observed and free of study drugs" if cohort.arms else "Washout, observed"
        yield Window(ELIGIBILITY, title, lookback(cohort.washout, index_day=False))
    if cohort.arms and cohort.first_use == "ever":
        yield Window(ELIGIBILITY, "No earlier study drug", Days(None, -1))


def _rules(study: Study) -> Iterator[Window]:
    for title, histories in (("Required", study.cohort.include), ("Excluded", study.cohort.exclude)):
        found = ((name, list_window(study, codes)) for name, codes in histories.items())
        yield from _by_window(ELIGIBILITY, title, found)
    prior = ((name, prior_window(study, name)) for name in study.outcomes)
    yield from _by_window(ELIGIBILITY, "No prior outcome", prior, study.outcomes)


def _covariates(study: Study) -> Iterator[Window]:
    found = (
        (path[1], list_window(study, codes))
        for path, codes in study.cohort.code_lists()
        if isinstance(codes, Lookup) and path[0] not in ("include", "exclude")
    )
    yield from _by_window(COVARIATES, "Predefined", found)
    for name, dimension in design.candidate_dimensions(study).items():
        for suffix, days in windows(dimension, study.cohort).items():
            yield Window(
                COVARIATES, "Empirical: " + ", ".join(map(readable, filter(None, [name, suffix]))), days
            )


def _follow_ups(study: Study) -> Iterator[Window]:
    by_title = defaultdict(list)
    for name, outcome in study.outcomes.items():
        plan = design.follow_up_of(study, name)
        if outcome.is_followed:
            by_title[f"Follow-up, {DESIGNS[plan.design]}"].append(
                (name, Days(design.start_day_of(study, name), plan.days))
            )
        elif outcome.is_timed:
            by_title["Follow-up, as supplied"].append((name, Days(0, plan.days)))
    for title, found in by_title.items():
        yield from _by_window(FOLLOW_UP, title, found, study.outcomes)


def _by_window(
    purpose: str, title: str, found: Iterable[tuple[str, Days | None]], everyone: Iterable[str] = ()
) -> Iterator[Window]:
    """One row for all the names that have the same window. It does not list them if they are `everyone`."""
    names = defaultdict(list)
    for name, days in dict.fromkeys(found):
        if days:
            names[days].append(name)
    for days, own in names.items():
        yield Window(purpose, title if own == list(everyone) else f"{title}: {listed(own, MOST_NAMES)}", days)


def design_diagram(found: list[Window]) -> Figure:
    known = [day for window in found for day in window.days if day is not None]
    earliest, latest = min([*known, -30]), max([*known, 30])
    if any(window.days.last is None for window in found):
        latest = max(latest, -earliest // 2)  # leaves room to see that follow-up goes on
    beyond = round(OPEN_END * (latest - earliest))
    edges = earliest - beyond, latest + beyond
    rows = pd.DataFrame(_bar(window, *edges) for window in found)
    rows, height = charts.in_rows(rows, "label", LABELS, gap=10)
    note = (
        "The index date is day 0. Windows are drawn to scale, and an arrow marks an end without a fixed"
        " limit. Follow-up could end earlier for any one patient."
    )
    return Figure(
        "design", "Design of the study", windows_chart(*edges, height), rows.drop(columns="label"), note
    )


def _bar(window: Window, left: int, right: int) -> dict[str, Any]:
    first, last = window.days
    return {
        "purpose": window.purpose,
        "label": f"{window.title} ({str(window.days).replace(' ', NO_BREAK)})",
        "start": left if first is None else first,
        "end": right if last is None else last,
        "arrow": left if first is None else right if last is None else None,
    }


@chart
def windows_chart(left: int, right: int, height: int) -> Any:
    """Rows: purpose, start, end and arrow (days from the index date), and those of `charts.in_rows`."""
    scale = alt.Scale(domain=[left, right], nice=False)
    axis = alt.Axis(grid=False, tickCount=6, labelFlush=False)
    colours = alt.Scale(domain=list(COLOURS), range=list(COLOURS.values()))
    base = alt.Chart(ROWS).encode(y=ROW, color=alt.Color("purpose:N", scale=colours))
    bars = base.mark_rule(strokeWidth=11).encode(
        x=alt.X("start:Q", title="Days from the index date", scale=scale, axis=axis), x2="end:Q"
    )
    # A window of a few days would be too thin to see.
    single_days = base.transform_filter(f"datum.end - datum.start < {(right - left) / BARS * 3}")
    head = either(alt.ShapeValue, "triangle-right", {"datum.arrow < 0": "triangle-left"})
    return alt.layer(
        alt.Chart(alt.sequence(0, 1)).mark_rule(color=INK).encode(x=alt.XDatum(0)),
        bars,
        single_days.mark_tick(orient="vertical", thickness=3, size=11, opacity=1).encode(x="start:Q"),
        base.transform_filter("isValid(datum.arrow)")
        .mark_point(filled=True, size=380, opacity=1)
        .encode(x="arrow:Q", shape=head),
        charts.row_labels(x=-18),
    ).properties(width=BARS, height=height)
