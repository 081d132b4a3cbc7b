"""What a paper on an hdPS should report, each item filled in from the run or left to the author.

The items follow the seven steps of the algorithm, and the decisions, diagnostics and sensitivity analyses
that the two texts in `SOURCES` describe.
"""

from collections.abc import Iterable, Iterator

import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.report.blocks import Block, Table, reference
from hdps_duck.report.section import part
from hdps_duck.report.view import View
from hdps_duck.topics.checks.section import balance_rule
from hdps_duck.topics.methods import covariate_text
from hdps_duck.topics.methods import section as methods
from hdps_duck.topics.methods.validity_text import quoted

SOURCES = (
    "The items are drawn from (1) Cheung ECL, Fan M, Chui CSL, Wong AYS and Tazare J, High-dimensional"
    " propensity scores for mitigating confounding: implementation using primary and secondary care data in"
    " Hong Kong, and (2) High-dimensional propensity scores, a primer on the algorithm. The seven steps are"
    " those of Schneeweiss and others, Epidemiology 2009;20:512\N{EN DASH}522."
)
FILLED, TO_WRITE = "Filled in", "For the author to write"
FIRST, SECOND, BOTH = "1", "2", "1, 2"

Item = tuple[
    str, str, Iterable[str], str
]  # the item, its sources, the sentences that answer it, and its status


@part("study")
def reporting_items(view: View) -> Iterator[Block]:
    if not view.has_hdps:
        return
    stages = {
        "Data": _data,
        "Step 1: dimensions": _dimensions,
        "Steps 2 and 3: candidates": _candidates,
        "Steps 4 and 5: selection": _selection,
        "Steps 6 and 7: estimation": _estimation,
        "Diagnostics": _diagnostics,
        "Sensitivity": _sensitivity,
        "Software": _software,
    }
    rows = [
        (stage, item, " ".join(filter(None, answer)), status, sources)
        for stage, items in stages.items()
        for item, sources, answer, status in items(view)
    ]
    cells = pd.DataFrame(rows, columns=["Stage", "Item", "In this study", "Status", "Source"])
    yield Table("reporting items", "Reporting items for a high-dimensional propensity score", cells, SOURCES)


def _data(view: View) -> Iterator[Item]:
    yield (
        "The database",
        FIRST,
        ["Name it, with its population, its years and the care that it records."],
        TO_WRITE,
    )
    yield (
        "Why an hdPS was used",
        FIRST,
        ["Say which confounders were feared to be poorly measured."],
        TO_WRITE,
    )
    yield (
        "The design",
        FIRST,
        [f"The study compared {methods.question(view)} ({reference('protocol')})."],
        FILLED,
    )


def _dimensions(view: View) -> Iterator[Item]:
    study = view.study
    rows = covariate_text.candidate_rows(study, secret_dimensions(study))

    def each(heading: str) -> list[str]:
        return [f"In {row['Dimension']}: {row[heading]}." for row in rows]

    names = formats.listed((row["Dimension"] for row in rows), len(rows))
    yield "The data dimensions", BOTH, [f"They were {names} ({reference('dimensions')})."], FILLED
    yield (
        "What each dimension captures",
        FIRST,
        ["Give the aspect of care and the coding system of each."],
        TO_WRITE,
    )
    yield "The assessment windows", BOTH, each("Window"), FILLED
    yield "The granularity of the codes", FIRST, each("Granularity"), FILLED
    drugs = (
        "The study drugs were excluded."
        if study.cohort.arms or study.cohort.study_drugs
        else "No study drug was named for exclusion."
    )
    yield "The codes that were kept out", SECOND, [drugs, *each("Excluded codes")], FILLED
    yield (
        "The reasons for these choices",
        BOTH,
        ["Justify the windows, the granularity and the exclusions."],
        TO_WRITE,
    )


def _candidates(view: View) -> Iterator[Item]:
    settings = view.settings
    yield "The prevalence filter", BOTH, covariate_text.candidate_sentences(settings), FILLED
    yield "The cut-offs of recurrence", BOTH, [covariate_text.recurrence_sentence(settings)], FILLED
    yield "The number of candidates", SECOND, [covariate_text.candidate_count(view)], FILLED


def _selection(view: View) -> Iterator[Item]:
    settings = view.settings
    unused = "The primary analysis adjusted for the risk score alone." * view.by_risk_alone
    yield (
        "The ranking, and any correction for empty cells",
        BOTH,
        covariate_text.ranking_sentences(settings),
        FILLED,
    )
    yield "Covariates that act like instruments", BOTH, [covariate_text.instrument_sentence(settings)], FILLED
    size = [covariate_text.size_sentence(settings), covariate_text.k_sentence(view), unused]
    yield "The number that was selected", BOTH, size, FILLED
    yield "The predefined covariates", BOTH, covariate_text.predefined_sentences(view), FILLED
    yield (
        "What was planned beforehand",
        FIRST,
        ["Say which choices were made before any estimate was seen."],
        TO_WRITE,
    )


def _estimation(view: View) -> Iterator[Item]:
    yield "The score, its use and the outcome model", BOTH, methods.analysis_prose(view), FILLED
    estimates = "They were withheld, as the run was blind." if view.blind else f"See {reference('main *')}."
    yield (
        "Estimates with and without the empirical covariates",
        FIRST,
        [estimates],
        TO_WRITE if view.blind else FILLED,
    )


def _diagnostics(view: View) -> Iterator[Item]:
    shown = {
        "The highest-ranked covariates": "top covariates",
        "Their associations with treatment and outcome": "associations",
        "The scores with and without them": "propensity scores",
    }
    for item, block in shown.items():
        yield item, FIRST, [f"Shown in: {reference(block, 'none, for this run')}."], FILLED
    balance = [
        balance_rule(view.study.diagnostics),
        f"Shown in: {reference('balance *', 'none, for this run')}.",
    ]
    yield "Balance before and after adjustment", FIRST, balance, FILLED
    yield (
        "What the selected covariates stand for",
        FIRST,
        ["Interpret the highest-ranked ones clinically."],
        TO_WRITE,
    )


def _sensitivity(view: View) -> Iterator[Item]:
    for item, setting in (
        ("Other numbers of covariates", "k"),
        ("With and without instruments", "drop_instruments"),
    ):
        names = [quoted(name) for name, changed in view.sensitivity_changes.items() if setting in changed]
        if names:
            yield (
                item,
                FIRST,
                [f"This was varied in {formats.listed(names)} ({reference('analyses')})."],
                FILLED,
            )
        else:
            yield (
                item,
                FIRST,
                ["This was not varied. Add such an analysis, or say why there is none."],
                TO_WRITE,
            )


def _software(view: View) -> Iterator[Item]:
    yield "The software", FIRST, methods.software_prose(view), FILLED
    yield (
        "Access to the code and data",
        FIRST,
        ["Say where the study's settings are kept, and who may see the data."],
        TO_WRITE,
    )
