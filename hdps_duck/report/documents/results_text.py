"""The manuscript's Results, in sentences. Every figure in them is read from the masked tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Heading, Text
from hdps_duck.report.documents.captions import cited, sentence
from hdps_duck.report.estimates import CHECK_NAMES, by_measure, estimate_text, of_measure, verdict
from hdps_duck.report.outline import FEW_OUTCOMES, Display
from hdps_duck.report.view import View
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.study import CENSORING_WEIGHTED

Items = Mapping[str, list[Display]]  # the blocks of each item of `outline.MANUSCRIPT`
ADJUSTMENTS = {
    "crude": "before adjustment",
    "predefined": "after adjustment for the predefined covariates",
    "primary": "in the primary analysis",
}


def results_text(view: View, items: Items) -> Iterator[Block]:
    """A study with many outcomes gets sentences on its first, and the others are left to the overview."""
    described = view.outcomes if len(view.outcomes) <= FEW_OUTCOMES else view.outcomes[:1]
    outcomes = [view.only("outcome", name) for name in described]
    yield Heading("Patients")
    yield Text(_patients(outcomes[0], items, of_several=len(view.outcomes) > 1))
    if view.blind:
        yield Text("The run was blind, so every estimate is withheld.", warning=True)
    for outcome in outcomes:
        yield Heading(sentence(outcome.outcome, end=""))
        shown = [*items["results"], *(items["curves"] if outcome is outcomes[0] else [])]
        yield from _outcome(outcome, _see(shown))
    if items["overview"]:
        yield Heading("All outcomes")
        yield Text(f"{cited(items['overview'])} gives the results for all {len(view.outcomes):,} outcomes.")
    if items["sensitivity"]:
        yield Heading("Sensitivity analyses")
        yield Text(f"Every analysis is shown in {cited([*items['sensitivity'], *items['forest']])}.")
        yield from map(_sensitivity, outcomes)


def _comparisons(outcome: View) -> list[View]:
    return [outcome.only("target", target) for target in outcome.targets]


def _see(blocks: list[Display]) -> str:
    return f" ({cited(blocks)})" if blocks else ""


# Patients


def _patients(view: View, items: Items, *, of_several: bool) -> str:
    crude = list(view.rows("estimates", view.crude).drop_duplicates("target").itertuples())
    sizes = {row.target: row.n_target for row in crude}
    sizes |= {view.comparator_headings[row.target]: row.n_comparator for row in crude}
    groups = formats.listed(f"{view.count(size)} in the {arm} group" for arm, size in sizes.items())
    studied = f"The patients who were studied for {view.outcome}" if of_several else "The patients"
    sentences = [f"{studied} numbered {groups}{_see(items['flow'])}."]
    if items["baseline"]:
        sentences.append(f"Their baseline characteristics are in {cited(items['baseline'])}.")
    if counts := list(filter(None, map(_unbalanced, _comparisons(view)))):
        sentences.append(
            "The predefined covariates with an absolute standardised difference above"
            f" {view.study.diagnostics.max_smd:g} from the comparator, before and after adjustment, numbered"
            f" {'; '.join(counts)}."
        )
    return " ".join(sentences)


def _unbalanced(view: View) -> str:
    """Such as `4 and 0 of 32 for A`."""
    rows = view["balance_summary"]
    if rows.empty or not view.is_adjusted:
        return ""
    found = rows[rows["covariates"] == "predefined"].dropna(subset="above_limit").set_index("analysis")
    if view.crude not in found.index or view.answer not in found.index:
        return ""
    before, after = found.loc[view.crude], found.loc[view.answer]
    text = f"{before['above_limit']:,.0f} and {after['above_limit']:,.0f} of {before['total']:,}"
    masked = max(before.get("without_smd", 0), after.get("without_smd", 0))
    return f"{text} for {view.target}" + (f" (with {masked:,.0f} masked)" if masked else "")


# Outcomes


def _outcome(view: View, where: str) -> Iterator[Block]:
    for place, comparison in enumerate(_comparisons(view)):
        sentences = [_occurrence(comparison), *_effects(comparison, where * (place == 0))] * (not view.blind)
        first = next(comparison.rows("estimates", view.answer).itertuples())
        yield Text(" ".join(filter(None, [*sentences, _other_checks(comparison, first)])))
        if failed := _checks(first, "fail"):
            yield Text(
                f"For {comparison.target}, the {_answer_name(view)} failed the diagnostics of"
                f" {formats.listed(failed)}, so its estimate should not be relied on.",
                warning=True,
            )


def _occurrence(view: View) -> str:
    """How often the outcome occurred in the two arms, before adjustment."""
    if outcome_kind(view.study, view.outcome) == "continuous":
        return ""
    row = next(view.rows("estimates", view.crude).itertuples())
    return (
        f"There were {view.count(row.events_target)} events among {view.count(row.n_target)} patients in the"
        f" {view.target} group{_rate(view, view.target)} and {view.count(row.events_comparator)} among"
        f" {view.count(row.n_comparator)} in the {view.comparator} group{_rate(view, view.comparator)}."
    )


def _rate(view: View, arm: str) -> str:
    rows = view["incidence"].reindex(columns=["arm", "rate_per_1000_years"]).dropna()
    rates = rows.loc[rows["arm"] == arm, "rate_per_1000_years"]
    return f" ({wording.digits(rates.iloc[0])} per 1,000 person-years)" if len(rates) else ""


def _effects(view: View, where: str) -> Iterator[str]:
    """The leading measure under each main analysis, and then the answer's other measures."""
    (measure, rows), *others = by_measure(view["estimates"])
    found = {row.analysis: row for row in rows.itertuples()}
    phrases = {name: ADJUSTMENTS[role] for role, name in view.main.items()}
    phrases[CENSORING_WEIGHTED] = "with censoring weights"
    estimates = [f"{_estimate(found[name])} {phrase}" for name, phrase in phrases.items() if name in found]
    # The sentence before names the two arms, unless the outcome has no events to count.
    subject = f"for {view.versus} " * (outcome_kind(view.study, view.outcome) == "continuous")
    yield f"The {measure.lower()} {subject}was {formats.listed(estimates)}{where}."
    answers = {name: own[own["analysis"] == view.answer] for name, own in others}
    if more := [
        f"the {name.lower()} was {_estimate(row)}" for name in answers for row in answers[name].itertuples()
    ]:
        yield sentence(f"{phrases[view.answer]}, {formats.listed(more)}")
    status = view.rows("estimates", view.answer)["status"]
    if not status.str.startswith(("ok", MASKED)).any():
        yield f"There was no estimate {phrases[view.answer]}: {status.iloc[0].rstrip('.')}."


def _estimate(row: Any) -> str:
    estimate, interval = wording.effect_parts(row)
    return f"{estimate} (95% CI {interval})" if estimate and interval else estimate_text(row)


def _checks(row: Any, result: str) -> list[str]:
    return [name for check, name in CHECK_NAMES.items() if getattr(row, f"check_{check}", None) == result]


def _answer_name(view: View) -> str:
    return f"{'primary' if view.has_hdps else 'adjusted' if view.is_adjusted else 'unadjusted'} analysis"


def _other_checks(view: View, row: Any) -> str:
    """The diagnostics that passed and those that were not run. A failure has a paragraph of its own."""
    subject = f"For {view.versus}, the" if view.blind else "The"
    parts = []
    if passed := _checks(row, "pass"):
        parts.append(f"{subject} {_answer_name(view)} passed the diagnostics of {formats.listed(passed)}.")
    if skipped := _checks(row, "not run"):
        parts.append(f"It was not checked for {formats.listed(skipped)}.")
    return " ".join(parts) if passed else ""


def _sensitivity(view: View) -> Text:
    """The range of the sensitivity analyses' estimates of the leading measure, in each comparison."""
    measure, _ = next(by_measure(view["estimates"]))
    ranges = "; ".join(_range(comparison, measure) for comparison in _comparisons(view))
    return Text(f"In the sensitivity analyses of {view.outcome}, the {measure.lower()} was {ranges}.")


def _range(view: View, measure: str) -> str:
    """Such as `0.79 to 0.89 for A (3 analyses, of which 1 failed a diagnostic)`."""
    every = view.rows("estimates", *view.study.sensitivity)
    rows = list(of_measure(every, measure).dropna(subset="estimate").sort_values("estimate").itertuples())
    if not rows:
        return f"not available for {view.target}"
    ends = dict.fromkeys(wording.effect_parts(row)[0] or "" for row in (rows[0], rows[-1]))
    total, failed = every["analysis"].nunique(), sum(verdict(row).result == "fail" for row in rows)
    counted = f"{total:,} analyses" if total > 1 else "1 analysis"
    counted = f"{len(rows):,} of {counted}" if len(rows) < total else counted
    counted += f", of which {failed:,} failed a diagnostic" * bool(failed)
    return f"{' to '.join(ends)} for {view.target} ({counted})"
