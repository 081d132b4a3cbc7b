"""A methods section, from the settings that ran. It names no file, folder or database."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.report import formats, wording
from hdps_duck.report.blocks import Block, Table, Text
from hdps_duck.report.view import View, part
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.study import PRIMARY


@part("study")
def prose(view: View) -> Iterator[Block]:
    study, limits = view.study, view.study.diagnostics
    predefined = formats.listed(view.predefined, 200)
    yield Text(
        (f"The predefined covariates were {predefined}." if predefined else "No covariate was predefined.")
        + _missing(view)
    )
    if PRIMARY in view.main_analyses:
        names = view["covariates"]["dimension"].sort_values().unique()
        sources = (
            f"{formats.several(len(names), 'data dimension')}"
            f" ({formats.listed(names) or 'none had a candidate'})"
        )
        sizes = view["covariates"].groupby(["target", "outcome"]).size()
        found = formats.listed(dict.fromkeys([f"{sizes.min():,}", f"{sizes.max():,}"])).replace("and", "to")
        count = f" There were {found} candidate covariates." if len(sizes) else ""
        yield Text(
            f"Empirical covariates came from {sources}. {wording.selection_sentences(study.analysis)}{count}"
        )
    adjustment = wording.adjustment_sentences(study.analysis) if len(view.main_analyses) > 1 else ""
    kinds = {outcome_kind(study, name) for name in view.outcomes}
    yield Text(f"{adjustment} {wording.outcome_sentences(kinds, study.analysis)}".strip())
    yield Text(
        "An analysis passed its diagnostics if no absolute standardised difference exceeded"
        f" {limits.max_smd:g} (with weighted variances, over the predefined covariates and every candidate),"
        f" at least {100 * limits.min_equipoise:g}% of patients had a preference score of 0.3 to 0.7, the"
        f" minimum detectable relative risk was below {limits.max_mdrr:g}, no single weight caused more than"
        f" {100 * limits.max_weight_share:g}% of the variance and, where there were negative controls, the"
        f" expected absolute systematic error was below {limits.max_ease:g}."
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
