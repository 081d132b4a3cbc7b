"""What the app calls settings, their values and their changes: in a paper's words, not a file's keys."""

import re
from typing import Any

from hdps_duck import formats
from hdps_duck.study.settings import Location, as_choice

SETTINGS = {
    "name": "Title",
    # The choice of covariates
    "k": "Covariates to select (k)",
    "top_codes": "Most common codes to consider",
    "min_patients": "Fewest patients with a code",
    "cutoffs": "Rule for sporadic and frequent",
    "zero_cell": "Correction for an empty cell",
    "ranking": "Rank covariates by",
    "invert_rr_cd": "Count protective covariates as harmful",
    "drop_instruments": "Drop instrument-like covariates",
    "instrument_exposure": "Instrument: strong link to treatment",
    "instrument_outcome": "Instrument: weak link to outcome",
    "max_correlation": "Highest correlation with treatment",
    # The models
    "propensity": "Propensity model",
    "numeric_terms": "Shape of age and other numbers",
    "recalibrate": "Undo the shrinkage of the score",
    "l1_ratio": "Share of lasso in the elastic net",
    "components": "Principal components",
    "max_basis": "Most basis functions",
    "learners": "Models in the Super Learner",
    "learner_k": "Smaller covariate sets to try",
    "outcome_screen": "Keep to predictors of the outcome",
    "score_bound": "Lowest probability of treatment",
    "cross_fit": "Always cross-fit",
    "penalty_folds": "Folds for choosing the penalty",
    "folds": "Folds for cross-fitting",
    "seed": "Random seed",
    "balance_on": "Score to adjust by",
    "shared_score": "One score for all outcomes",
    # The adjustment
    "stabilize": "Stabilise the weights",
    "truncate_percentile": "Cap weights at percentile",
    "caliper": "Matching caliper",
    "match_ratio": "Comparators for each patient",
    "match_order": "Order of matching",
    "strata": "Number of strata",
    "exact": "Match exactly on",
    "stratify_by": "Stratify the Cox model by",
    "censoring_weights": "Weight for loss to follow-up",
    "score_terms": "Shape of the score in the outcome model",
    "trim": "Trim extreme scores",
    "trim_at": "Where to trim",
    "horizons": "Days at which to compare risks",
    "variance": "Standard errors",
    "bootstrap": "Bootstrap resamples",
    # The patients
    "comparator": "Comparator",
    "targets": "Target arms",
    "covariates": "Predefined covariates",
    "categorical": "Numbers that are categories",
    "washout_days": "Washout, in days",
    "first_use": "Who is a new user",
    "min_age": "Youngest age",
    "max_age": "Oldest age",
    "age_groups": "Ages at which age groups begin",
    "data_start": "First day of the data",
    "first_index_date": "Earliest day of entry",
    "last_index_date": "Latest day of entry",
    "study_end": "Last day of follow-up",
    "design": "Follow-up",
    "days": "Longest follow-up, in days",
    "start_day": "First day on which outcomes count",
    "grace_days": "Grace period, in days",
    "default_supply_days": "Days of supply where none is recorded",
    # Tables and code lists
    "from": "Table",
    "id": "Column of patient ids",
    "index_date": "Column of the day of entry",
    "treatment": "Column of the treatment",
    "code": "Column of codes",
    "date": "Column of dates",
    "days_supply": "Column of days of supply",
    "event": "Column of the event",
    "time": "Column of days of follow-up",
    "event_date": "Column of the event's date",
    "value": "Column of a measured value",
    "in": "Records to look in",
    "except": "Except these codes",
    "death": "Death counts as the event",
    "exclude_prior_days": "Leave out those who had it within, in days",
    "lookback_days": "Look back, in days",
    "coding": "Coding system",
    "truncate": "Leading characters of a code",
    "exclude": "Excluded codes",
    "exclude_groups": "Excluded covariates",
}
# What an entry of each block is called.
ENTRIES: dict[Location, str] = {
    ("cohort", "arms"): "arm",
    ("outcomes",): "outcome",
    ("cohort", "include"): "inclusion criterion",
    ("cohort", "exclude"): "exclusion criterion",
    ("cohort", "histories"): "covariate",
    ("sensitivity",): "sensitivity analysis",
    ("dimensions",): "table of records",
}
_CHOICES = {
    "true": "Yes",
    "false": "No",
    "auto": "Automatic",
    "ate": "Everyone (ATE)",
    "att": "The treated (ATT)",
    "overlap": "The overlap population",
    "bross": "Potential for bias (Bross)",
    "exposure": "Link to treatment",
    "outcome": "Link to outcome",
    "logistic": "Logistic regression",
    "post_lasso": "Lasso, then refitted",
    "super_learner": "Super Learner",
    "strata": "Stratification",
    "fine_strata": "Fine stratification",
    "regression": "Regression on the score",
    "multivariable": "Multivariable regression",
    "aipw": "Doubly robust (AIPW)",
    "tmle": "Doubly robust (TMLE)",
    "ctmle": "Collaborative TMLE",
    "fixed": "A fixed window",
    "ever": "First use ever",
    "after_washout": "First use after a washout",
    "icd9": "ICD-9",
    "icd9_diagnoses": "ICD-9 diagnoses",
    "icd9_procedures": "ICD-9 procedures",
    "icd10": "ICD-10",
    "icd": "ICD-9 and ICD-10",
    "atc": "ATC",
    "ndc": "NDC",
}
# Phrases of the study file's messages and descriptions that a form can say more simply, or leave out.
_PLAINER = {
    "a code list needs `codes` or `concept_set`.": "give at least one code.",
    "The dimension, or several. OMOP also has `visits`, and `cohort` for the table of ATLAS.": "",
    " From Python, also any scikit-learn classifier.": "",
    " From Python, also any scikit-learn estimator.": "",
    "exactly as covariates.csv spells them": "exactly as the list of covariates spells them",
    "1 with `arms`": "1 for new users",
    "0 with `from`": "0 for a ready cohort",
    "rr_ce": "risk ratio with treatment",
    "rr_cd": "risk ratio with the outcome",
}
_MOST_ITEMS = 6


def setting_name(at: Location) -> str:
    if at[0] == "labels":
        return "Name in the report"
    if at[0] == "negative_controls":
        return "Negative control outcomes" if at[-1] == "outcomes" else _spaced(at[-1])
    return SETTINGS.get(at[-1]) or _spaced(at[-1])


def choice_name(choice: str) -> str:
    return _CHOICES.get(as_choice(choice)) or _spaced(choice)


def owners(at: Location) -> list[str]:
    """The named entries that a place lies in, such as an outcome."""
    if at[0] == "labels":
        return list(at[2:])
    inner = owners(at[2:]) if at[0] == "sensitivity" and len(at) > 3 else []
    own = [
        f"{noun} {_quoted(at[len(block)])}"
        for block, noun in ENTRIES.items()
        if at[: len(block)] == block != at
    ]
    return own + inner or ([at[0]] if at[0] in ("patients", "enrolment", "deaths") else [])


def full_name(at: Location) -> str:
    """A setting's name, with the entry that it belongs to."""
    if at[:-1] in ENTRIES:
        return _capital(", ".join(owners(at)))
    return setting_name(at) + (f" ({', '.join(names)})" if (names := owners(at)) else "")


def change_text(at: Location, old: Any, new: Any) -> str:
    """Such as `Adjustment: default → matching`."""
    name = full_name(at)
    # The settings of a part of a CDM come and go, while the part itself stays.
    if at[:-1] in ENTRIES and (at[0] != "dimensions" or "from" in (old or new or ())):
        return f"{name}: {'removed' if new is None else 'added'}"
    if (
        isinstance(old or [], list)
        and isinstance(new or [], list)
        and ((old and new) or at[-1] != "covariates")
    ):
        moves = {"added": [item for item in new or () if item not in (old or ())]}
        moves["removed"] = [item for item in old or () if item not in (new or ())]
        parts = [f"{verb} {value_text(items)}" for verb, items in moves.items() if items]
        return f"{name}: {'; '.join(parts) or 'reordered'}"
    return f"{name}: {value_text(old)} \N{RIGHTWARDS ARROW} {value_text(new)}"


def value_text(value: Any) -> str:
    if isinstance(value, dict):
        return formats.listed([f"{setting_name((key,))} {value_text(own)}" for key, own in value.items()])
    if isinstance(value, list):
        return formats.listed(map(value_text, value), _MOST_ITEMS) or "none"
    return "default" if value is None else str(value)


def in_plain_words(message: str) -> str:
    """A message or a description, with the app's name in place of each `key` of the study file."""

    def named(found: re.Match[str]) -> str:
        key, _, value = found[1].partition(": ")
        name = SETTINGS.get(key.rpartition(".")[2]) or (_spaced(key) if value else key)
        return _quoted(f"{name}: {value}" if value else name)

    for phrase, plainer in _PLAINER.items():
        message = message.replace(phrase, plainer)
    message = re.sub(r"`([^`\n]+)`", named, message)
    return _capital(message) if re.match(r"[a-z]+ ", message) else message  # A file's name keeps its case.


def _quoted(text: str) -> str:
    return f"\N{LEFT DOUBLE QUOTATION MARK}{text}\N{RIGHT DOUBLE QUOTATION MARK}"


def _spaced(key: Any) -> str:
    return _capital(str(key).replace("_", " "))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
