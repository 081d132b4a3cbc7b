"""The protocol, as the trial that the study emulates beside what the study did in its place."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.formats import listed
from hdps_duck.methods.text import ESTIMANDS
from hdps_duck.registry import METHODS
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, reference
from hdps_duck.report.section import part
from hdps_duck.report.view import View
from hdps_duck.study import design
from hdps_duck.study.cohort import FollowUp
from hdps_duck.topics.methods import covariate_text, design_text
from hdps_duck.topics.methods import section as methods

Component = tuple[list[str], list[str]]  # the sentences on the target trial, and those on its emulation


@part("study")
def protocol(view: View) -> Iterator[Block]:
    components = {
        "Eligibility": _eligibility,
        "Treatment strategies": _strategies,
        "Assignment": _assignment,
        "Outcomes": _outcomes,
        "Follow-up": _follow_up,
        "Causal contrast": _contrast,
        "Assumptions": _assumptions,
        "Analysis": _analysis,
    }
    rows = [
        (name, *(" ".join(filter(None, side)) for side in describe(view)))
        for name, describe in components.items()
    ]
    cells = pd.DataFrame(rows, columns=["Component", "Target trial", "Emulation"])
    note = "The target trial is inferred from the design as it ran. It is no record of what was planned."
    yield Table("protocol", "The target trial and its emulation", cells, note)


def _plans(view: View) -> list[FollowUp]:
    """The ways in which the study itself followed its outcomes. Those of supplied outcomes are not known."""
    groups = design_text.follow_up_groups(view.study, view.outcomes)
    return [
        design.follow_up_of(view.study, names[0])
        for names in groups
        if view.study.outcomes[names[0]].is_followed
    ]


def _eligibility(view: View) -> Component:
    rules = design_text.eligibility_rules(view.study)
    who = "Patients who could start any of the treatments" + (
        f", with {listed(rules, len(rules))}." if rules else "."
    )
    return [who], [*design_text.entry_sentences(view.study), *design_text.data_sentences(view.study)]


def _strategies(view: View) -> Component:
    kinds = {plan.design == "as_treated" for plan in _plans(view)}
    trial = [f"Start {view.comparator}, or start {' or '.join(view.targets)}."]
    trial += ["Later changes are left to patients and their clinicians."] * (False in kinds)
    trial += [f"{'For the as-treated outcomes, stay' if False in kinds else 'Stay'} on that treatment."] * (
        True in kinds
    )
    if not view.study.cohort.arms:
        return trial, ["Each patient's treatment was taken as supplied."]
    return trial, [f"A record of a treatment's code list stood for starting it ({reference('code lists')})."]


def _assignment(view: View) -> Component:
    adjusted = ["the predefined covariates"] * bool(view.predefined_covariates)
    adjusted += ["the empirical covariates that the hdPS selected"] * view.has_hdps
    adjusted = ["a disease risk score"] if view.by_risk_alone else adjusted
    adjusted += ["a disease risk score"] * (view.settings.balance_on == "both")
    emulation = (
        f"Randomisation was emulated by adjusting for {listed(adjusted)}."
        if adjusted
        else "Nothing was adjusted for."
    )
    trial = "At random, on the day of entry. Patients and clinicians know the treatment."
    return [trial], ["Patients were assigned to the treatment that they received.", emulation]


def _outcomes(view: View) -> Component:
    return [f"The outcomes of interest: {listed(view.outcomes, design_text.MOST_NAMES)}."], list(
        methods.outcome_prose(view.study)
    )


def _follow_up(view: View) -> Component:
    lengths = {plan.days for plan in _plans(view)}
    end = f"day {days:,}" if len(lengths) == 1 and (days := lengths.pop()) is not None else "the planned end"
    emulation = list(methods.follow_up_prose(view.study)) or ["The outcomes were supplied without a time."]
    return [f"From assignment to the first of the outcome, death, loss to follow-up and {end}."], emulation


def _contrast(view: View) -> Component:
    names = {"as_treated": "the per-protocol effect"}
    effects = listed(
        dict.fromkeys(names.get(plan.design, "the intention-to-treat effect") for plan in _plans(view))
    )
    measures = view.rows("estimates", view.answer)["measure"].dropna().unique()
    scale = listed(wording.measure_name(measure).lower() for measure in measures)
    whose = (
        ESTIMANDS[view.settings.estimand]
        if METHODS[view.settings.adjustment].has_score
        else "the effect given the covariates"
    )
    trial = f"Of each target treatment against {view.comparator}: {effects or 'the effect of assignment'}."
    emulation = f"Its observational analogue, as {whose}." if view.is_adjusted else "The crude association."
    return [trial], [emulation, f"It was measured by the {scale}." * bool(scale)]


def _assumptions(view: View) -> Component:
    trial = "Randomisation makes the arms comparable. Loss to follow-up is unrelated to the outcome."
    emulation = (
        "It was assumed that no confounding remained, that every patient could have received either"
        " treatment, that the records were accurate, and that loss to follow-up was unrelated to the outcome"
    )
    return [trial], [
        emulation + (", given the covariates." if view.settings.censoring_weights is True else ".")
    ]


def _analysis(view: View) -> Component:
    selection = [covariate_text.size_sentence(view.settings)] * (view.has_hdps and not view.by_risk_alone)
    further = [f"{reference('analyses')} has the sensitivity analyses."] * bool(view.study.sensitivity)
    trial = "The arms are compared on the same scale, without adjustment for baseline covariates."
    return [trial], [*selection, *methods.analysis_prose(view), *further]
