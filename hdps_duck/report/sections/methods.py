"""A methods section, from the settings that ran. It names no file, folder or database."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.report import formats, wording
from hdps_duck.report.blocks import Block, Figure, Table, Text
from hdps_duck.report.charts import diagrams
from hdps_duck.report.disclosure.names import secret_dimensions
from hdps_duck.report.view import View, part
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.study import PRIMARY


@part("study")
def prose(view: View) -> Iterator[Block]:
    study, limits = view.study, view.study.diagnostics
    separately = " separately" * (len(view.targets) > 1)
    predefined = formats.listed(view.predefined, 200)
    yield Text(
        f"In a cohort study, {formats.listed(view.targets)} {'were' if separately else 'was'}"
        f" compared{separately} with {view.comparator} for {formats.listed(view.outcomes)}. "
        + (f"The predefined covariates were {predefined}." if predefined else "No covariate was predefined.")
        + _missing(view)
    )
    if PRIMARY in view.main_analyses:
        sources = (
            f"{formats.several(len(study.dimensions), 'data dimension')} ({formats.listed(study.dimensions)})"
        )
        yield Text(f"Empirical covariates came from {sources}. {wording.selection_sentences(study.analysis)}")
    adjustment = wording.adjustment_sentences(study.analysis) if len(view.main_analyses) > 1 else ""
    kinds = {outcome_kind(study, name) for name in view.outcomes}
    yield Text(f"{adjustment} {wording.outcome_sentences(kinds, study.analysis)}".strip())
    yield Text(
        "An analysis passed its diagnostics if no absolute standardised difference exceeded"
        f" {limits.max_smd:g} (with weighted variances, over the predefined covariates and every candidate),"
        f" at least {100 * limits.min_equipoise:g}% of patients had a preference score of 0.3 to 0.7, the"
        f" minimum detectable relative risk was below {limits.max_mdrr:g} and, where there were negative"
        f" controls, the expected absolute systematic error was below {limits.max_ease:g}."
    )
    versions = formats.listed(f"{name} {version}" for name, version in view.run["versions"].items())
    yield Text(f"Software: {versions}.")


def _missing(view: View) -> str:
    if view["missing"].empty:
        return ""
    handled = {
        "own level": "formed a level of their own",
        "median and indicator": "got the median and an indicator",
    }
    groups = view["missing"].groupby("handling")["covariate"].unique()
    return "".join(
        f" Missing values of {formats.listed(names)} {handled.get(how, f'were handled by {how}')}."
        for how, names in groups.items()
    )


@part("study")
def dimensions(view: View) -> Iterator[Block]:
    if not (given := view.study.dimensions):
        return
    secret = secret_dimensions(view.study)
    rows = [
        (
            name,
            _window(each),
            _granularity(each),
            "days with the code" if each.distinct_days else "records",
            (
                formats.several(len(each.exclude), "word")
                if name in secret
                else formats.listed(each.exclude, 200) or "none"
            ),
        )
        for name, each in given.items()
    ]
    cells = pd.DataFrame(
        rows, columns=["Dimension", "Window", "Granularity", "Recurrence counts", "Excluded codes"]
    )
    yield Table("dimensions", "Data dimensions", cells)
    if dated := {name: each for name, each in given.items() if each.date}:
        longest = max([365, *(each.lookback_days for each in dated.values() if each.lookback_days != "all")])
        spans = [
            (
                name,
                -(1.5 * longest if each.lookback_days == "all" else each.lookback_days),
                0,
                _window(each),
                True,
            )
            for name, each in dated.items()
        ]
        drawn = pd.DataFrame(
            [*spans, ("Follow-up", 0, 1.2 * longest, "", False)],
            columns=["name", "start", "end", "text", "before"],
        )
        note = "The bars for all history and for follow-up are not to scale."
        yield Figure("design", "When covariates were assessed", diagrams.windows(), drawn, note)


def _window(dimension: Dimension) -> str:
    if not dimension.date:
        return "as supplied"
    length = (
        "all history" if dimension.lookback_days == "all" else formats.several(dimension.lookback_days, "day")
    )
    return f"{length} before the index date" + ", and that day" * dimension.include_index_day


def _granularity(dimension: Dimension) -> str:
    if dimension.truncate:
        return f"first {formats.several(dimension.truncate, 'character')}"
    if dimension.segments:
        return f"first {formats.several(dimension.segments, 'segment')}"
    return "groups of a mapping table" if dimension.map else "whole code"


@part("study")
def variations(view: View) -> Iterator[Block]:
    primary = view.study.analysis
    listed = {formats.analysis_name(view.main_analyses[-1]): wording.changes(Analysis(), primary)}
    listed |= {name: wording.changes(primary, each) for name, each in view.study.sensitivity.items()}
    rows = [
        (name, "; ".join(f"{key}: {wording.setting_text(value)}" for key, value in changed.items()) or "none")
        for name, changed in listed.items()
    ]
    note = "The first row is against the defaults, and the others against the first."
    yield Table(
        "analyses",
        "Settings of each analysis",
        pd.DataFrame(rows, columns=["Analysis", "Changed settings"]),
        note,
    )


@part("study")
def disclosure(view: View) -> Iterator[Block]:
    if (limit := view.study.report.min_count) == 1:
        yield Text("Small counts are not masked in this report.", warning=True)
        return
    yield Text(
        f"This report holds no patient-level data. Counts of 1 to {limit - 1} are masked, and so are the"
        " figures that would give them back, so a masked figure need not itself be small. Histograms and"
        " curves are coarsened."
    )
