"""The section Methods, written from the settings that ran. Its headings and paragraphs are the manuscript's.

It names no setting, file, folder or database. tests/report/test_complete_methods.py changes every setting of
a study in turn, and fails unless the text changes too.
"""

from collections.abc import Iterable, Iterator

import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.methods.text import CENSORING_TEXT, methods_sentences
from hdps_duck.report.blocks import Block, Heading, Table, Text, reference
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.report.wording import ABOUT
from hdps_duck.study.design import is_dated, outcome_kind
from hdps_duck.study.study import CENSORING_WEIGHTED, Study
from hdps_duck.topics.methods import covariate_text, design_text, differences, validity_text
from hdps_duck.topics.methods.design_diagram import design_diagram, design_windows
from hdps_duck.topics.methods.design_text import MOST_NAMES
from hdps_duck.topics.methods.list_text import code_names, definitions

MOST_KINDS = 3  # of outcome or of follow-up that the prose describes. The table of outcomes has them all.


def _paragraphs(*paragraphs: Iterable[str]) -> Iterator[Text]:
    """Each is given as its sentences. One without any is left out."""
    return (Text(text) for sentences in paragraphs if (text := " ".join(filter(None, sentences))))


def question(view: View) -> str:
    """Such as `ARB and CCB with ACEI for dementia`."""
    targets = "each of " * (len(view.targets) > 1) + formats.listed(view.targets, 200)
    count = len(view.outcomes)
    named = formats.listed(view.outcomes) if count <= MOST_NAMES else f"{count:,} outcomes"
    return f"{targets} with {view.comparator} for {named}"


@part("study")
def study_design(view: View) -> Iterator[Block]:
    study, windows = view.study, design_windows(view.study)
    kind = "new-user cohort study" if study.cohort.arms else "cohort study"
    opening = [
        f"This {kind} compared {question(view)}.",
        f"{reference('protocol', 'The supplement')} gives its protocol as the emulation of a target trial.",
        f"Days were counted from the index date, which was day 0 ({reference('design')})." * bool(windows),
        f"The code lists are in {reference('code lists', 'the supplement')}." * bool(definitions(study, {})),
    ]
    yield Heading("Study design and data")
    yield from _paragraphs([*opening, *design_text.data_sentences(study)])
    if windows:
        yield design_diagram(windows)
    yield Heading("Patients")
    yield from _paragraphs(design_text.entry_sentences(study))


@part("study")
def outcomes(view: View) -> Iterator[Block]:
    study = view.study
    yield Heading("Outcomes and follow-up")
    yield from _paragraphs(outcome_prose(study), follow_up_prose(study))
    if view.run["format_version"] == 1 and is_dated(study) and (day := study.cohort.start_day):
        yield Text(f"In this result, horizons and curves counted their days from day {day}.", warning=True)
    yield Table("outcomes", "Outcomes", _outcome_cells(study), page_size=20)


def outcome_prose(study: Study) -> Iterator[str]:
    groups = design_text.outcome_groups(study, study.outcomes_of_interest)
    for names in groups[:MOST_KINDS]:
        yield from design_text.outcome_sentences(study, names)
    if len(groups) > MOST_KINDS or len(study.outcomes) > MOST_NAMES:
        yield f"{reference('outcomes')} defines every outcome."


def follow_up_prose(study: Study) -> Iterator[str]:
    groups = design_text.follow_up_groups(study, study.outcomes_of_interest)
    for names in groups[:MOST_KINDS]:
        which = f" for {formats.listed(names, MOST_NAMES)}" * (len(groups) > 1)
        yield from design_text.follow_up_sentences(study, names[0], which)
    if len(groups) > MOST_KINDS:
        yield f"{reference('outcomes')} gives the follow-up of the other outcomes."
    yield from design_text.death_sentences(study)


def _outcome_cells(study: Study) -> pd.DataFrame:
    """Follow-up has a column only if it differs between outcomes."""
    cells = pd.DataFrame(design_text.outcome_definition(study, name) for name in study.outcomes)
    if study.negative_controls:
        of_interest = cells["Outcome"].isin(study.outcomes_of_interest)
        cells.insert(1, "Role", of_interest.map({True: "of interest", False: "negative control"}))
    if len(design_text.follow_up_groups(study, study.outcomes)) > 1:
        followed = (" ".join(design_text.follow_up_sentences(study, name)) for name in study.outcomes)
        cells["Follow-up"] = [text or "none" for text in followed]
    return cells


@part("study")
def covariates(view: View) -> Iterator[Block]:
    study = view.study
    yield Heading("Covariates")
    yield from _paragraphs(covariate_text.predefined_sentences(view))
    if view.has_hdps:
        yield from _paragraphs(
            covariate_text.source_sentences(view), covariate_text.empirical_sentences(view)
        )
    if rows := covariate_text.dimension_rows(study, code_names(view), secret_dimensions(study)):
        note = "The study drugs were also excluded." if study.cohort.arms or study.cohort.study_drugs else ""
        yield Table("dimensions", "Data dimensions", pd.DataFrame(rows), note)


def analysis_prose(view: View) -> Iterator[str]:
    """How the analysis that gives the answer adjusted and estimated."""
    kinds = {outcome_kind(view.study, name) for name in view.outcomes}
    yield from methods_sentences(view.settings, kinds, adjusted=view.is_adjusted)
    yield from covariate_text.cluster_sentences(view.study.cohort)


@part("study")
def analysis(view: View) -> Iterator[Block]:
    others = ["a crude one"] * view.is_adjusted
    others += ["one adjusted for the predefined covariates alone"] * (
        view.has_hdps and "predefined" in view.main
    )
    beside = f"The primary estimate was set beside {formats.listed(others)}." * bool(others)
    yield Heading("Statistical analysis")
    yield from _paragraphs(
        validity_text.risk_score_sentences(view),
        [*analysis_prose(view), covariate_text.sharing_sentence(view), beside],
        validity_text.diagnostic_sentences(view),
    )


@part("study")
def further_analyses(view: View) -> Iterator[Block]:
    study = view.study
    of_analyses, of_designs = differences.analysis_differences(view), differences.design_differences(view)
    is_weighted = CENSORING_WEIGHTED not in study.sensitivity and len(
        view.rows("estimates", CENSORING_WEIGHTED)
    )
    yield Heading("Sensitivity analyses")
    yield from _paragraphs(
        differences.difference_sentences(of_analyses, of_designs) if of_analyses else (),
        ["As-treated estimates were repeated with censoring weights.", CENSORING_TEXT] if is_weighted else (),
        [*validity_text.subgroup_sentences(study.cohort), *validity_text.imputation_sentences(study)],
        validity_text.control_sentences(study),
        ["E-values gave the strength that an unmeasured confounder needed to explain an estimate away."],
        *(validity_text.scenario_sentences(name, each) for name, each in study.bias_analysis.items()),
    )
    yield differences.analysis_table(view, of_analyses)
    if of_designs:
        yield differences.design_table(of_designs)


def software_prose(view: View) -> Iterator[str]:
    versions = dict(view.run["versions"])
    own = f"hdps-duck {versions.pop('hdps-duck', '')}".strip()
    others = formats.listed(f"{name} {version}" for name, version in versions.items())
    yield f"The analyses ran in {own}" + f", with {others}" * bool(others) + "."
    yield differences.seed_sentence(view.study.analysis)


@part("study")
def software(view: View) -> Iterator[Block]:
    yield Heading("Software and disclosure control")
    yield from _paragraphs(software_prose(view))
    if view.blind:
        yield Text("The run was blind: every estimate, and all that could reveal one, was withheld.")
    if view.rounded:
        yield from _paragraphs(_masking_sentences(view))
    else:
        yield Text("Small counts were not masked, and every figure is exact.", warning=True)


def _masking_sentences(view: View) -> Iterator[str]:
    """What was rounded and masked, so that no small count and no patient's value can be worked out."""
    base = view.rounded_to
    yield (
        f"No patient-level data are shown. Every count was rounded to a multiple of {base}, so parts"
        f" may not add up to their whole. Counts of 0 to {view.least_shown - 1} were masked, with the figures"
        " that rest on them. Percentages, rates, curves, standardised differences, Bross scores"
        " and their ranks were worked out from the rounded counts. Means and standard deviations were"
        f" rounded to steps that cover {base} patients, and the least and the greatest weights were left out."
        f" Where an outcome or an analysis dropped fewer than {view.least_shown} patients of an arm, its"
        " baseline figures still include them."
    )
    yield (
        f"Every analysis and every verdict used the exact data. An estimate marked {ABOUT} would give exact"
        " counts back, as a crude risk ratio does, so it is shown as the rounded counts give it. Any other"
        " estimate is correct to its last digit."
    )


SECTION = Section(
    "Methods", [study_design, outcomes, covariates, analysis, further_analyses, software], last=True
)
