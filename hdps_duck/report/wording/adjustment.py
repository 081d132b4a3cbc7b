"""The settings of an analysis, in the words of a methods section."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from hdps_duck.effects.trimming import DEFAULT_LIMITS
from hdps_duck.report import formats
from hdps_duck.report.learner_wording import ESTIMATORS, SELECTORS, estimator_sentences, propensity_phrase
from hdps_duck.study.analysis import Analysis

ESTIMANDS = {
    "ate": "the average effect in all patients",
    "att": "the average effect in the target arm",
    "overlap": "the average effect in the overlap population",
}
RANKINGS = {
    "bross": "by the absolute log of the Bross bias multiplier",
    "exposure": "by the absolute log of their prevalence ratio between the arms, without reading the outcome",
    "outcome": "by the absolute log of their risk ratio with the outcome",
}
CUTOFFS = {
    "exact": "at least the median number of times, and at least the 75th percentile",
    "floor": "at least the median number of times, and at least the 75th percentile, both rounded down",
    "above": "more than the median number of times, and more than the 75th percentile",
}


def changes(before: Analysis, after: Analysis) -> dict[str, Any]:
    return {name: value for name, value in after if value != getattr(before, name)}


def setting_text(value: Any) -> str:
    """A value as the study file would give it. An object from Python is named by its type alone."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, dict | BaseModel):
        return "{" + ", ".join(f"{key}: {setting_text(item)}" for key, item in dict(value).items()) + "}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if isinstance(value, str | int) else type(value).__name__


def adjustment_phrase(settings: Analysis) -> str:
    weights = {
        "ate": "inverse probability of treatment weighting",
        "att": "standardised mortality ratio weighting",
    }
    phrases = {
        "weighting": weights.get(settings.estimand, "overlap weighting"),
        "matching": f"1:{settings.match_ratio} nearest-neighbour matching on the propensity score",
        "strata": f"{settings.strata or 10} strata of the propensity score",
        "fine_strata": (
            f"fine stratification weights, from {settings.strata or 50} strata of the propensity score"
        ),
        "regression": "regression on the propensity score",
    }
    score = {
        "propensity": "propensity score",
        "risk": "disease risk score",
        "both": "propensity and risk scores",
    }
    return (phrases | ESTIMATORS)[settings.adjustment].replace("propensity score", score[settings.balance_on])


def selection_sentences(settings: Analysis) -> str:
    kept = (
        "No prevalence filter was applied."
        if settings.top_codes == "all"
        else (
            f"In each dimension, the {settings.top_codes:,} codes whose prevalence was nearest 50% were kept."
        )
    )
    chosen = (
        "All were" if settings.k == "all" else f"The top {settings.k:,}, or all if there were fewer, were"
    )
    sentences = [
        (
            "A code became a candidate if at least"
            f" {formats.several(max(settings.min_patients, 1), 'patient')} of the two arms had it. {kept}"
        ),
        (
            f"Each gave up to three binary covariates: recorded at least once, {CUTOFFS[settings.cutoffs]},"
            " among patients with the code."
        ),
        (
            f"Covariates were ranked {(RANKINGS | SELECTORS)[settings.ranking]}, for each comparison and"
            " outcome."
        ),
        "Risk ratios with the outcome below 1 were inverted." * settings.invert_rr_cd,
        f"Where a 2x2 table had an empty cell, {settings.zero_cell:g} was added to all four."
        * bool(settings.zero_cell),
        (
            f"Instrument-like covariates, with |ln RR| above {settings.instrument_exposure:g} for treatment"
            f" and below {settings.instrument_outcome:g} for the outcome, were"
            f" {'left out' if settings.drop_instruments else 'flagged but kept'}."
        ),
        (
            f"{chosen} selected."
            if settings.ranking in RANKINGS
            else f"Up to {settings.k} were selected.".replace("Up to all", "Any number")
        ),
    ]
    return " ".join(filter(None, sentences))


def adjustment_sentences(settings: Analysis) -> str:
    weighted = settings.adjustment in ("weighting", "fine_strata")
    sentences = [
        f"The propensity score was estimated by {propensity_phrase(settings)}."
        * (settings.balance_on != "risk"),
        _trimming(settings),
        (
            f"Confounding was addressed by {adjustment_phrase(settings)}, to estimate"
            f" {ESTIMANDS[settings.estimand]}."
        ),
        "Weights were stabilised by each arm's share of the patients."
        * (weighted and settings.stabilize and settings.estimand == "ate"),
    ]
    if settings.truncate_percentile:
        sentences.append(
            f"Weights were truncated at percentile {settings.truncate_percentile:g} of both arms together."
        )
    if settings.adjustment == "matching":
        caliper = (
            f"a caliper of {settings.caliper:g} standard deviations of the score's logit"
            if settings.caliper
            else "no caliper"
        )
        first = "closest pair" if settings.match_order == "closest" else "largest score"
        sentences.append(f"Matching was without replacement, the {first} first, with {caliper}.")
    if settings.adjustment == "regression":
        sentences.append(f"The score entered the outcome model as a {settings.score_terms} term.")
    return " ".join(filter(None, sentences))


def _trimming(settings: Analysis) -> str:
    if settings.trim is None:
        return ""
    limit = DEFAULT_LIMITS[settings.trim] if settings.trim_at is None else settings.trim_at
    if settings.trim == "asymmetric":
        return (
            "Patients were removed if their score lay outside the common range, below percentile"
            f" {100 * limit:g} of the target arm, or above percentile {100 - 100 * limit:g} of the"
            " comparator."
        )
    scale = "preference" if settings.trim == "equipoise" else "propensity"
    return f"Patients with a {scale} score below {limit:g} or above {1 - limit:g} were removed."


def outcome_sentences(kinds: Collection[str], settings: Analysis) -> str:
    models = {
        "survival": "Hazard ratios came from Cox regression with Efron's handling of ties.",
        "binary": "Binary outcomes were compared by the risk difference, risk ratio and odds ratio.",
        "continuous": (
            "Continuous outcomes were compared by the difference in means; for ranking, a value above the "
            "comparator's median counted as an event."
        ),
    }
    if settings.adjustment in ESTIMATORS:
        models["survival"] = "Time-to-event outcomes were compared by their risks."
    sentences = [text for kind, text in models.items() if kind in kinds]
    if settings.horizons and "survival" in kinds:
        sentences.append(
            f"Risks were compared at day {formats.listed(f'{day:g}' for day in settings.horizons)}."
        )
    if settings.bootstrap:
        sentences.append(f"95% intervals came from {settings.bootstrap:,} bootstrap resamples.")
    elif settings.adjustment in ESTIMATORS:
        sentences.append(estimator_sentences(settings, "survival" in kinds))
    elif settings.adjustment in ("weighting", "fine_strata", "matching"):
        sentences.append("95% intervals used a robust (sandwich) variance.")
    return " ".join(sentences)
