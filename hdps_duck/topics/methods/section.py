"""The section Methods, written from the settings that ran. It names no file, folder or database."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.methods.text import CENSORING_TEXT, methods_text
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, Text
from hdps_duck.report.charts import BLUE, GREY, INK, ROWS, WIDTH, chart, either
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View, changed_settings
from hdps_duck.report.wording import ABOUT, setting_text
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import candidate_dimensions, outcome_kind
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.run_settings import Limits
from hdps_duck.study.sensitivity import DESIGN_BLOCKS
from hdps_duck.study.study import CENSORING_WEIGHTED, Study
from hdps_duck.topics.checks.section import balance_rule
from hdps_duck.topics.methods.covariate_text import (
    k_sentence,
    number_sentences,
    selection_sentences,
    sharing_sentence,
)
from hdps_duck.topics.methods.design_text import (
    codes_text,
    data_sentences,
    entry_sentences,
    exclusions,
    follow_up_sentences,
    granularity,
    outcome_definition,
    rows_read,
    subgroup_sentences,
    windows,
)
from hdps_duck.topics.risk_scores.section import risk_score_methods


@part("study")
def cohort(view: View) -> Iterator[Block]:
    study, verb = view.study, "were each" if len(view.targets) > 1 else "was"
    opening = (
        f"In a cohort study, {formats.listed(view.targets)} {verb} compared with {view.comparator} for"
        f" {formats.listed(view.outcomes)}."
    )
    yield Text(" ".join([opening, *data_sentences(study), *entry_sentences(study)]))
    if sentences := [*follow_up_sentences(study), *subgroup_sentences(study)]:
        yield Text(" ".join(sentences))
    if view.run["format_version"] == 1 and (day := study.cohort.start_day):
        yield Text(f"In this result, horizons and curves count their days from day {day}.", warning=True)
    cells = pd.DataFrame(outcome_definition(study, name) for name in study.outcomes)
    yield Table("outcomes", "Outcomes", cells, page_size=20)


@part("study")
def analysis(view: View) -> Iterator[Block]:
    """Paragraphs on the covariates, the adjustment, the diagnostics and the software."""
    predefined, settings = formats.listed(view.predefined_covariates, 200), view.settings
    named = f"The predefined covariates were {predefined}." if predefined else "No covariate was predefined."
    yield Text(f"{named}{_missing(view)} {number_sentences(view)}".strip())
    if view.has_hdps:
        yield Text(_empirical(view))
    kinds = {outcome_kind(view.study, name) for name in view.outcomes}
    yield Text(methods_text(settings, kinds, adjusted=view.is_adjusted) + sharing_sentence(view))
    if CENSORING_WEIGHTED not in view.study.sensitivity and len(view.rows("estimates", CENSORING_WEIGHTED)):
        yield Text(f"As-treated estimates were repeated with censoring weights. {CENSORING_TEXT}")
    yield Text(_limits(view.study.diagnostics) + _censoring_limit(view))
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


def _empirical(view: View) -> str:
    names = view["covariates"]["dimension"].sort_values().unique()
    listed = formats.listed(names) or "none had a candidate"
    sizes = view["covariates"].groupby(["target", "outcome"]).size()
    found = wording.value_range([sizes.min(), sizes.max()])
    return (
        f"Empirical covariates came from {formats.several(len(names), 'data dimension')} ({listed})."
        f" {selection_sentences(view.settings)}{k_sentence(view)}"
    ) + (f" There were {found} candidate covariates." if len(sizes) else "")


def _limits(limits: Limits) -> str:
    return (
        f"{balance_rule(limits)} An analysis passed its other diagnostics if"
        f" at least {100 * limits.min_equipoise:g}% of patients had a preference score of 0.3 to 0.7, the"
        f" minimum detectable relative risk was below {limits.max_mdrr:g}, no single weight caused more than"
        f" {100 * limits.max_weight_share:g}% of the variance and, where there were negative controls, the"
        f" expected absolute systematic error was below {limits.max_ease:g}."
    )


def _censoring_limit(view: View) -> str:
    checks = view["diagnostics"]
    if not ((checks["check"] == "censoring") & (checks["result"] != "not run")).any():
        return ""
    return (
        " Losses to follow-up could shift the predicted log risk of those who remained by at most"
        f" {view.study.diagnostics.max_censoring_shift:g} beyond chance."
    )


@part("study")
def dimensions(view: View) -> Iterator[Block]:
    if not (given := candidate_dimensions(view.study)):
        return
    secret, settings = secret_dimensions(view.study), view.study.cohort
    cells = pd.DataFrame(
        _described(name, each, settings, is_secret=name in secret) for name, each in given.items()
    )
    note = "The study drugs were also excluded." if settings.arms or settings.study_drugs else ""
    yield Table("dimensions", "Data dimensions", cells, note)
    if spans := [
        (f"{name}{suffix}", *span)
        for name, each in given.items()
        for suffix, *span in windows(each, settings)
    ]:
        yield _timeline(spans)


def _described(name: str, dimension: Dimension, settings: Cohort, *, is_secret: bool) -> dict[str, str]:
    return {
        "Dimension": name,
        "Records": rows_read(dimension, settings),
        "Window": "; ".join(text for *_, text in windows(dimension, settings)) or "as supplied",
        "Granularity": granularity(dimension),
        "Recurrence counts": "days with the code" if dimension.distinct_days else "records",
        "Excluded codes": exclusions(dimension, is_secret=is_secret),
    }


def _timeline(spans: list[tuple]) -> Figure:
    """Draws the windows. Each span has a name, its furthest and its nearest day, and a description."""
    longest = max([365, *(far for _, far, _, _ in spans if far != "all")])
    bars = [
        (name, -(1.5 * longest if far == "all" else far), -near, text, True)
        for name, far, near, text in spans
    ]
    bars.append(("Follow-up", 0, 1.2 * longest, "", False))
    drawn = pd.DataFrame(bars, columns=["name", "start", "end", "text", "before"])
    note = "Bars for follow-up and for all history are not to scale."
    return Figure("design", "When covariates were assessed", windows_chart(), drawn, note)


@chart
def windows_chart() -> Any:
    """Rows: name, start and end (days from the index date), text, before."""
    y = alt.Y("name:N", sort=None, title=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=8))
    base = alt.Chart(ROWS).encode(y=y)
    x = alt.X("start:Q", title="Days from the index date", scale=alt.Scale(nice=False))
    colour = either(alt.ColorValue, GREY, {"datum.before": BLUE})
    text = base.encode(x=alt.XDatum(0), text="text:N")
    return alt.layer(
        base.mark_bar(height=20).encode(x=x.axis(grid=False, tickCount=6), x2="end:Q", color=colour),
        text.transform_filter("datum.before").mark_text(align="left", dx=8),
        text.transform_filter("!datum.before").mark_text(align="right", dx=-8),
        alt.Chart(alt.sequence(0, 1)).mark_rule(color=INK, strokeWidth=1.5).encode(x=alt.XDatum(0)),
    ).properties(width=WIDTH - 140, height=alt.Step(28))


@part("study")
def code_lists(view: View) -> Iterator[Block]:
    study, rows = view.study, _lists(view.study, secret_dimensions(view.study))
    note = " ".join(
        f"Records of {name}: {limit}."
        for name, each in study.dimensions.items()
        if (limit := rows_read(each, study.cohort)) != "all"
    )
    if rows:
        yield Table("code lists", "Code lists", pd.DataFrame(rows, columns=["Used for", "Definition"]), note)


def _lists(study: Study, secret: set[str]) -> list[tuple[str, str]]:
    lists = {": ".join(path): codes for path, codes in study.cohort.code_lists()}
    lists |= {f"outcomes: {name}": outcome for name, outcome in study.outcomes.items() if outcome.in_}
    return [(name, codes_text(codes, study.cohort, secret)) for name, codes in lists.items()]


@part("study")
def changed_designs(view: View) -> Iterator[Block]:
    """Whatever this section would say differently of a study that had the design of an analysis."""
    if not view.designs:
        return
    secret = {name for study in (view.study, *view.designs.values()) for name in secret_dimensions(study)}
    primary, rows = dict.fromkeys(_statements(view.study, secret)), []
    for name, design in view.designs.items():
        own = dict.fromkeys(_statements(design, secret))
        added = " ".join(text for text in own if text not in primary)
        dropped = " ".join(text for text in primary if text not in own)
        rows.append((name, added or wording.NOTHING, dropped or wording.NOTHING))
    cells = pd.DataFrame(rows, columns=["Analysis", "Its design", "In place of"])
    note = "Each has its own cohort, selection of covariates and score."
    yield Table("designs", "Sensitivity analyses that change the design", cells, note, page_size=20)


def _statements(study: Study, secret: set[str]) -> Iterator[str]:
    for sentences in (data_sentences, entry_sentences, follow_up_sentences, subgroup_sentences):
        yield from sentences(study)
    yield from (f"The covariates included {name}." for name in study.cohort.covariates)
    rows = [outcome_definition(study, name) for name in study.outcomes_of_interest]
    rows += [
        _described(name, each, study.cohort, is_secret=name in secret)
        for name, each in candidate_dimensions(study).items()
    ]
    for (_, name), *cells in (row.items() for row in rows):
        yield from (f"{heading} ({name}): {text}." for heading, text in cells)
    yield from (f"Code list ({name}): {text}." for name, text in _lists(study, secret))


def _changed_keys(changes: Mapping[str, Any], at: str = "") -> Iterator[str]:
    """The places of some changes of design. Their values are left out, as they may be files or ids."""
    for key, value in changes.items():
        if isinstance(value, dict) and value and key not in ("from", "filter"):
            yield from _changed_keys(value, f"{at}{key}.")
        else:
            yield f"{at}{key}"


@part("study")
def changed_defaults(view: View) -> Iterator[Block]:
    listed = {wording.analysis_name(view.answer): changed_settings(Analysis(), view.study.analysis)}
    listed |= view.sensitivity_changes
    rows = []
    for name, changed in listed.items():
        texts = [f"{key}: {setting_text(value)}" for key, value in changed.items()]
        if entry := view.study.sensitivity.get(name):
            blocks = {key: block for key in DESIGN_BLOCKS if (block := getattr(entry, key))}
            texts += filter(None, [formats.listed(_changed_keys(blocks))])
        rows.append((name, "; ".join(texts) or "no change"))
    note = (
        "The first row lists how the primary analysis differs from the default settings. Each other row lists"
        " how a sensitivity analysis differs from the primary one."
    )
    cells = pd.DataFrame(rows, columns=["Analysis", "Changed settings"])
    yield Table("analyses", "Settings of each analysis", cells, note)


@part("study")
def masking(view: View) -> Iterator[Block]:
    """What was rounded and masked, so that no small count and no patient's value can be worked out."""
    if not view.rounded:
        yield Text("Small counts are not masked in this report, and every figure is exact.", warning=True)
        return
    base = view.rounded_to
    yield Text(
        f"This report holds no patient-level data. Every count is rounded to a multiple of {base}, so parts"
        f" may not add up to their whole. Counts of 0 to {view.least_shown - 1} are masked, with the figures"
        " that rest on them. Percentages, rates, curves, standardised differences, Bross scores"
        " and their ranks are worked out from the rounded counts. Means and standard deviations are"
        f" rounded to steps that cover {base} patients. The least and the greatest weights are left out."
        f" Where an outcome or an analysis drops fewer than {view.least_shown} patients of an arm, its"
        " baseline figures still include them."
    )
    yield Text(
        f"Every analysis and every verdict used the exact data. An estimate marked {ABOUT} would give exact"
        " counts back, as a crude risk ratio does, so it is shown as the rounded counts give it. Any other"
        " estimate is correct to its last digit. The run's own CSV files hold the exact figures."
    )


SECTION = Section(
    "Methods",
    [
        cohort,
        analysis,
        risk_score_methods,
        dimensions,
        code_lists,
        changed_defaults,
        changed_designs,
        masking,
    ],
    last=True,
)
