"""The methods of the cohort, the dimensions and the code lists. No file or database is named."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.report import formats
from hdps_duck.report.blocks import Block, Figure, Table, Text
from hdps_duck.report.charts import diagrams
from hdps_duck.report.design_wording import (
    codes_text,
    entry_sentences,
    follow_up_sentences,
    granularity,
    windows,
)
from hdps_duck.report.disclosure.names import secret_dimensions
from hdps_duck.report.view import View, part
from hdps_duck.study import design
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.study import Study

MOST_CODES = 200


@part("study")
def cohort(view: View) -> Iterator[Block]:
    verb = "were each" if len(view.targets) > 1 else "was"
    opening = (
        f"In a cohort study, {formats.listed(view.targets)} {verb} compared with {view.comparator} for"
        f" {formats.listed(view.outcomes)}."
    )
    yield Text(" ".join([opening, *entry_sentences(view.study), *follow_up_sentences(view.study)]))


def _candidate_dimensions(study: Study) -> dict[str, Dimension]:
    ready = {
        name: Dimension.model_validate({"domain": name})
        for name in (study.omop.dimensions if study.omop else ())
    }
    return {name: dimension for name, dimension in (ready | study.dimensions).items() if dimension.candidates}


@part("study")
def dimensions(view: View) -> Iterator[Block]:
    if not (given := _candidate_dimensions(view.study)):
        return
    secret = secret_dimensions(view.study)
    rows = [
        (
            name,
            "; ".join(text for *_, text in windows(each)) or "as supplied",
            granularity(each),
            "days with the code" if each.distinct_days else "records",
            (
                formats.several(len(each.exclude), "word")
                if name in secret
                else formats.listed(each.exclude, MOST_CODES) or "none"
            ),
        )
        for name, each in given.items()
    ]
    cells = pd.DataFrame(
        rows, columns=["Dimension", "Window", "Granularity", "Recurrence counts", "Excluded codes"]
    )
    note = (
        "The study drugs were also excluded."
        if view.study.cohort.arms or view.study.cohort.study_drugs
        else ""
    )
    yield Table("dimensions", "Data dimensions", cells, note)
    if spans := [
        (f"{name}{suffix}", *span) for name, each in given.items() for suffix, *span in windows(each)
    ]:
        longest = max([365, *(furthest for _, furthest, _, _ in spans if furthest != "all")])
        bars = [
            (name, -(1.5 * longest if far == "all" else far), -near, text, True)
            for name, far, near, text in spans
        ]
        drawn = pd.DataFrame(
            [*bars, ("Follow-up", 0, 1.2 * longest, "", False)],
            columns=["name", "start", "end", "text", "before"],
        )
        note = "Bars for follow-up and for all history are not to scale."
        yield Figure("design", "When covariates were assessed", diagrams.windows(), drawn, note)


@part("study")
def code_lists(view: View) -> Iterator[Block]:
    secret = secret_dimensions(view.study)
    rows = [
        (": ".join(path[path[0] == "cohort" :]), codes_text(codes, secret, MOST_CODES))
        for path, codes in design.code_lists(view.study)
    ]
    if rows:
        yield Table("code lists", "Code lists", pd.DataFrame(rows, columns=["Used for", "Definition"]))
