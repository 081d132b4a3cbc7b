"""The section Censoring: why follow-up ended, and the weights that make up for the losses."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, analysis_of, tabulate
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View


@part("sample", "follow_up_ends")
def reasons(view: View) -> Iterator[Block]:
    """The study's own design, and then each that a sensitivity analysis has."""
    lines: dict[tuple[str, str], dict[str, str | None]] = {}
    for row in view["follow_up_ends"].itertuples():
        design = "Primary" if row.analysis == view.crude else analysis_of(row)
        line = lines.setdefault(
            (row.analysis, row.reason), {"Design": design, "Reason": row.reason.capitalize()}
        )
        line[f"{row.arm} "] = wording.pair(view.count(row.patients), formats.percent(row.share))
    cells = pd.DataFrame(lines.values()).rename(columns=lambda name: name.removesuffix(" "))
    if view["follow_up_ends"]["analysis"].nunique() == 1:
        cells = cells.iloc[:, 1:]
    note = (
        "Patients (%), before adjustment. Losses to follow-up are the end of observation, a switch, "
        "discontinuation, and censoring in a supplied time. Observation that lasts as long as anyone's has "
        "ended with the study."
    ) + f" A reason is left out if it has under {view.least_shown} patients in each arm." * view.rounded
    yield Table(
        "follow-up ends", f"Why follow-up for {view.outcome} ended, {view.versus}", cells, note, page_size=20
    )


@part("sample", "censoring_weights")
def weights(view: View) -> Iterator[Block]:
    columns = {
        "Analysis": analysis_of,
        "Arm": lambda row: row.arm,
        "Median": lambda row: wording.digits(row.median, 2),
        "Mean": lambda row: wording.digits(row.mean, 2),
        "99th percentile": lambda row: wording.digits(row.p99, 2),
    }
    note = (
        "Stabilised weights, over every patient's periods of follow-up. A mean well below 1 shows that "
        "some kind of patient is nearly always lost, so that nobody remains to stand in: prefer risks at "
        "an earlier horizon."
    )
    yield Table(
        "censoring weights",
        f"Censoring weights, {view.versus}",
        tabulate(view["censoring_weights"], columns),
        note,
    )


SECTION = Section("Censoring", [reasons, weights])
