"""The checks and the further analyses that a study asked for, in the words of a methods section."""

from collections.abc import Iterator

from hdps_duck.formats import listed, several
from hdps_duck.report.labels import readable
from hdps_duck.report.view import View
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.risk_score import Historical, RiskModel, RiskScoreSettings
from hdps_duck.study.study import Study
from hdps_duck.study.validity import BiasScenario, Confounder, Misclassification
from hdps_duck.topics.checks.section import balance_rule
from hdps_duck.topics.methods.design_text import MOST_NAMES, day_text, entry_dates
from hdps_duck.topics.methods.record_text import table_rules

_BLOCKS = {
    "demographics": "demographics",
    "established": "established scores",
    "predefined": "other predefined covariates",
}
_PENALTIES = {"none": "without a penalty", "ridge": "with a ridge penalty", "lasso": "with a lasso penalty"}
_SHAPES = {2: "uniform", 3: "triangular", 4: "trapezoidal"}


def diagnostic_sentences(view: View) -> Iterator[str]:
    limits, checks = view.study.diagnostics, view["diagnostics"]
    yield balance_rule(limits)
    others = [
        f"at least {100 * limits.min_equipoise:g}% of patients had a preference score of 0.3 to 0.7",
        f"the minimum detectable relative risk was below {limits.max_mdrr:g}",
        f"no single weight caused more than {100 * limits.max_weight_share:g}% of the variance",
    ]
    if view.study.negative_controls:
        others.append(f"the expected absolute systematic error was below {limits.max_ease:g}")
    yield f"An analysis passed its other diagnostics if {listed(others)}."
    if ((checks["check"] == "censoring") & (checks["result"] != "not run")).any():
        yield (
            "Losses to follow-up could shift the predicted log risk of those who remained by at most"
            f" {limits.max_censoring_shift:g} beyond chance."
        )


def subgroup_sentences(cohort: Cohort) -> Iterator[str]:
    if cohort.subgroups:
        yield (
            f"The primary analysis was repeated within each level of {listed(cohort.subgroups, 100)}, with a"
            " test for interaction."
        )


def imputation_sentences(study: Study) -> Iterator[str]:
    if imputation := study.imputation:
        yield (
            f"Missing predefined covariates were also imputed {imputation.imputations} times by chained"
            f" equations, with {several(imputation.cycles, 'cycle')} each, and the estimates were pooled by"
            " Rubin's rules."
        )


def control_sentences(study: Study) -> Iterator[str]:
    if not (controls := study.negative_controls):
        return
    names = controls.among(study.outcomes)
    yield (
        f"Systematic error was estimated from {several(len(names), 'negative control outcome')}"
        f" ({listed(names, MOST_NAMES)}). Ratios were calibrated where at least {controls.min_controls} of"
        " them had an estimate."
    )
    if controls.sensitivity:
        yield f"Those of {listed(map(quoted, controls.sensitivity))} were calibrated too."
    if ratios := [f"{ratio:g}" for ratio in controls.positive_controls]:
        yield f"Positive controls were made by adding events to them, for true ratios of {listed(ratios)}."


def quoted(name: str) -> str:
    return f"\N{LEFT DOUBLE QUOTATION MARK}{name}\N{RIGHT DOUBLE QUOTATION MARK}"


def scenario_sentences(name: str, scenario: BiasScenario) -> Iterator[str]:
    """One scenario of quantitative bias analysis."""
    assumed = [_confounder(scenario.confounder)] if scenario.confounder else []
    assumed += [_misclassification(scenario.misclassification)] if scenario.misclassification else []
    yield f"The bias analysis {quoted(readable(name))} assumed {', and '.join(assumed)}."
    scope = f" for {listed(scenario.outcomes)}" * bool(scenario.outcomes)
    scope += f" in the comparison of {listed(scenario.targets)}" * bool(scenario.targets)
    yield f"Estimates{scope} were corrected at each value's median, and over {scenario.draws:,} random draws."


def _confounder(assumed: Confounder) -> str:
    effect = "a risk ratio" if assumed.risk_ratio else "a difference in the outcome"
    return (
        f"an unmeasured confounder with a prevalence of {_values(assumed.target)} in the target arm and"
        f" {_values(assumed.comparator)} in the comparator, and {effect} of"
        f" {_values(assumed.risk_ratio or assumed.difference or [])}"
    )


def _misclassification(assumed: Misclassification) -> str:
    measures = {
        "sensitivity": (assumed.sensitivity, assumed.comparator_sensitivity),
        "specificity": (assumed.specificity, assumed.comparator_specificity),
    }
    return "that the outcome was recorded with " + " and ".join(
        f"a {name} of {_values(both)}"
        + (f" in the target arm and {_values(own)} in the comparator" if own else "")
        for name, (both, own) in measures.items()
    )


def _values(points: list[float]) -> str:
    """Such as `0.2`, or `0.1 to 0.4 (triangular, highest at 0.2)`."""
    lowest, *rest = (f"{point:g}" for point in points)
    if not rest:
        return lowest
    peak = f", highest at {' to '.join(rest[:-1])}" * (len(rest) > 1)
    return f"{lowest} to {rest[-1]} ({_SHAPES[len(points)]}{peak})"


def risk_score_sentences(view: View) -> Iterator[str]:
    if not (settings := view.study.risk_score):
        return
    if settings.historical:
        yield from _historical_sentences(settings.historical, view)
        yield from _risk_model_sentences(settings)
    else:
        used = view["risk_models"].query("chosen")["description"].iloc[0]
        yield f"A disease risk score ({used}) was taken from an earlier analysis."
    yield (
        "The risk score analysis was stratified by its deciles, with Mantel-Haenszel odds ratios and"
        " stratified Cox models."
    )


def _historical_sentences(historical: Historical, view: View) -> Iterator[str]:
    dates = entry_dates(historical.first_index_date, historical.last_index_date)
    yield (
        f"A disease risk score was fitted by logistic regression in earlier users of {view.comparator}"
        + f" who entered {dates}" * bool(dates)
        + (", supplied as a cohort of their own." if historical.from_ is not None else ".")
    )
    if rules := list(table_rules(historical, view.study.cohort)):
        yield f"In that cohort, {'; '.join(rules)}."
    if historical.study_end:
        yield f"Their follow-up ended by {day_text(historical.study_end)}."
    if historical.follow_up_days:
        yield f"Their outcomes covered {several(historical.follow_up_days, 'day')} after entry."
    if historical.allow_overlap:
        yield "Their follow-up was allowed to reach into the period of the study."


def _risk_model_sentences(settings: RiskScoreSettings) -> Iterator[str]:
    yield f"The model took {_risk_model(settings.model)}."
    if settings.demographics is not None:
        yield f"Its demographics were {listed(settings.demographics, 200) or 'none'}."
    if settings.established:
        yield f"Its established scores were {listed(settings.established, 200)}."
    left_out = ["the calendar year"] if settings.leave_out is None else settings.leave_out
    yield f"It left out {listed(left_out, 200) or 'no predefined covariate'}."
    scaled = "scaled to unit variance" if settings.scale_components else "not scaled"
    yield (
        f"Of the {settings.top_codes:,} most prevalent codes of each dimension, the {settings.k:,} with the"
        f" highest univariable likelihood were kept, and were {scaled} for any principal components. Any"
        f" penalty was chosen by {settings.folds}-fold cross-validation, which repeated those steps in each"
        " fold."
    )
    others = [_risk_model(model) for model in settings.compare.values() if model != settings.model]
    if others:
        which = f" Each took, in turn: {'; or '.join(others)}." if len(others) <= 3 else ""
        yield f"It was compared with {several(len(others), 'further model')} of the risk.{which}"


def _risk_model(model: RiskModel) -> str:
    codes = f"{model.components} principal components of the codes" if model.components else "the codes"
    blocks = [words for block, words in (_BLOCKS | {"codes": codes}).items() if block in model.blocks]
    return f"{listed(blocks)}, {_PENALTIES[model.penalty]}"
