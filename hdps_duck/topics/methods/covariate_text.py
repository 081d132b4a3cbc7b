"""How the covariates were chosen and entered the model, in the words of a methods section."""

from collections import defaultdict
from collections.abc import Iterator

from hdps_duck import formats
from hdps_duck.covariates.outcome_blind import RANKING_MODELS, shares_model, shares_selection
from hdps_duck.fit import SPLINE_KNOTS
from hdps_duck.registry import RANKINGS
from hdps_duck.report import wording
from hdps_duck.report.view import View
from hdps_duck.study.analysis import Analysis

CUTOFFS = {
    "exact": "at least the median number of times, and at least the 75th percentile",
    "floor": "at least the median number of times, and at least the 75th percentile, both rounded down",
    "above": "more than the median number of times, and more than the 75th percentile",
}

AUTO_K = "where k was one for every 25 patients of the smaller arm, and at most 500"


def number_sentences(view: View) -> str:
    """How the predefined numbers entered the score of the analysis that gives the answer."""
    settings, has_numbers = view.settings, (view["balance"]["kind"] == "measurement").any()
    if view.by_risk_alone or not has_numbers:
        return ""
    if settings.numeric_terms == "linear":
        return "Numbers entered the propensity model as straight lines."
    rule = "Numbers with more than two values entered the propensity model as natural cubic splines."
    if settings.numeric_terms == "auto":
        rule = (
            "A number entered the propensity model as a straight line or, if that left its distribution"
            " unbalanced beyond chance, as a natural cubic spline. This choice did not read the outcome."
        )
    repeated = settings.numeric_terms == "auto" and (len(view["subgroups"]) or len(view["imputation"]))
    again = " The choice was made afresh in each subgroup or imputed data set." if repeated else ""
    return f"{rule} {_splines_used(view)}{again}"


def _splines_used(view: View) -> str:
    """Which numbers got a spline. Each sample chooses for itself, so it is named unless all chose alike."""
    samples: dict[str, list[str]] = defaultdict(list)
    for row in view["tuning"].itertuples():
        if row.analysis == view.answer and row.parameter.startswith(SPLINE_KNOTS):
            term = f"{row.parameter.removeprefix(SPLINE_KNOTS)} ({row.value:g} knots)"
            samples[term].append(f"{row.target} with the outcome {row.outcome}")
    everywhere = len(view.targets) * len(view.outcomes)
    terms = [
        term if len(where) == everywhere else f"{term} in the analysis of {formats.listed(where)}"
        for term, where in samples.items()
    ]
    return f"A spline was used for {'; '.join(terms)}." if terms else "No number got a spline."


def selection_sentences(settings: Analysis) -> str:
    return " ".join([*_candidates(settings), *_ranking(settings), _selection(settings)])


def sharing_sentence(view: View) -> str:
    """Which analyses had one score for all outcomes. It says nothing where no patient can have left."""
    study = view.study
    if not any(each.is_followed for each in study.outcomes.values()) or RANKING_MODELS & study.models.keys():
        return ""
    shares = {view.main.get("predefined"): shares_model(study.analysis)}
    shares |= {view.main.get("primary"): shares_selection(study.analysis) and not view.by_risk_alone}
    shares |= {name: shares_selection(each) for name, each in study.sensitivity.items()}
    if not (
        names := [wording.analysis_name(name) for name, is_shared in shares.items() if name and is_shared]
    ):
        return ""
    return (
        f" A propensity score that read no outcome ({formats.listed(names)}) was fitted once for each"
        " comparison, before patients who were not at risk of an outcome were removed."
    )


def k_sentence(view: View) -> str:
    """The k that the answer used in each comparison, as a range if it differs between the outcomes."""
    rows = view.rows("estimates", view.answer)
    if "k" not in rows:  # stored results of the first format do not state it
        return ""
    rows = rows[rows["k"] > 0]
    ranges = {
        target: wording.value_range([sizes.min(), sizes.max()])
        for target, sizes in rows.groupby("target", sort=False)["k"]
    }
    if len(distinct := set(ranges.values())) < 2:
        return f" The k used was {distinct.pop()}." if distinct else ""
    return f" The k used was {formats.listed([f'{k} for {target}' for target, k in ranges.items()])}."


def _candidates(settings: Analysis) -> Iterator[str]:
    fewest = formats.several(max(settings.min_patients, 1), "patient")
    yield f"A code became a candidate if at least {fewest} of the two arms had it."
    if settings.top_codes == "all":
        yield "No prevalence filter was applied."
    else:
        kept = f"the {settings.top_codes:,} codes whose prevalence was nearest 50%"
        yield f"In each dimension, {kept} were kept."
    yield (
        f"Each gave up to three binary covariates: recorded at least once, {CUTOFFS[settings.cutoffs]},"
        " among patients with the code."
    )


def _ranking(settings: Analysis) -> Iterator[str]:
    how = RANKINGS[settings.ranking].text
    is_once = settings.ranking == "exposure" and shares_selection(settings)
    yield f"Covariates were ranked {how}, for each comparison{'' if is_once else ' and outcome'}."
    if settings.invert_rr_cd:
        yield "Risk ratios with the outcome below 1 were inverted."
    if settings.zero_cell:
        yield f"Where a 2x2 table had an empty cell, {settings.zero_cell:g} was added to all four."
    yield (
        f"Instrument-like covariates, with |ln RR| above {settings.instrument_exposure:g} for treatment"
        f" and below {settings.instrument_outcome:g} for the outcome, were"
        f" {'left out' if settings.drop_instruments else 'flagged but kept'}."
    )


def _selection(settings: Analysis) -> str:
    is_formula = RANKINGS[settings.ranking].is_formula
    if settings.k == "auto":
        return f"{'The top k' if is_formula else 'Up to k'} were selected, {AUTO_K}."
    if not is_formula:
        return "Any number were selected." if settings.k == "all" else f"Up to {settings.k} were selected."
    if settings.k == "all":
        return "All were selected."
    return f"The top {settings.k:,}, or all if there were fewer, were selected."
