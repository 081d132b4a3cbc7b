"""How an analysis adjusted and estimated, in the words of a methods section.

Each method and learner has its own words, in its own file. This module puts them in order.
"""

from collections.abc import Collection, Iterator

from hdps_duck.formats import listed
from hdps_duck.methods.trimming import trimming_sentence
from hdps_duck.registry import METHODS, RANKINGS, on_first_use
from hdps_duck.study.analysis import LOGISTIC, MATCHED_SET, Analysis

ESTIMANDS = {
    "ate": "the average effect in all patients",
    "att": "the average effect in the target arm",
    "overlap": "the average effect in the overlap population",
}
UNTIMED_OUTCOMES = {
    "binary": "Binary outcomes were compared by the risk difference, risk ratio and odds ratio.",
    "continuous": (
        "Continuous outcomes were compared by the difference in means; for ranking, a value above the "
        "comparator's median counted as an event."
    ),
}
CENSORING_TEXT = (
    "Stabilised inverse probability of censoring weights came from a pooled logistic model of loss to "
    "follow-up in each arm, on the predefined covariates and the candidates that predicted the outcome, "
    "over up to 20 periods. Death and the planned end of follow-up were no losses. Intervals took these "
    "weights as known."
)

_make_learner = on_first_use("hdps_duck.methods.learners.learner:make_learner")


def adjustment_phrase(settings: Analysis) -> str:
    """What follows "adjusted by"."""
    return METHODS[settings.adjustment].phrase(settings)


def methods_text(settings: Analysis, outcome_kinds: Collection[str], *, adjusted: bool) -> str:
    return " ".join(methods_sentences(settings, outcome_kinds, adjusted=adjusted))


def methods_sentences(settings: Analysis, outcome_kinds: Collection[str], *, adjusted: bool) -> list[str]:
    """The sentences on the score and the adjustment, if there was any, and then on the outcome models."""
    models = list(_outcome_models(settings, outcome_kinds))
    return list(filter(None, [*_adjustment(settings), *models, *_folds(settings)] if adjusted else models))


def _adjustment(settings: Analysis) -> Iterator[str]:
    method = METHODS[settings.adjustment]
    if not method.has_score:
        yield (
            f"Confounding was addressed by {method.phrase(settings)}, "
            "to estimate the effect given the covariates."
        )
        return
    if settings.balance_on != "risk":
        yield f"The propensity score was estimated by {_score_phrase(settings)}."
        yield (
            "No estimate was made if a selected covariate had an absolute correlation with treatment"
            f" above {settings.max_correlation:g}."
        )
    if settings.trim:
        yield trimming_sentence(settings.trim, settings.trim_at)
    estimand = ESTIMANDS[settings.estimand]
    yield f"Confounding was addressed by {adjustment_phrase(settings)}, to estimate {estimand}."
    yield from method.sentences(settings)


def _score_phrase(settings: Analysis) -> str:
    method = METHODS[settings.adjustment]
    if phrase := method.score_phrase(settings):
        return phrase
    if settings.propensity == LOGISTIC:
        return "unpenalised logistic regression"
    return _make_learner(settings.propensity, settings).score_phrase(method.is_cross_fitted(settings))


def _folds(settings: Analysis) -> Iterator[str]:
    """A plain logistic score has no folds. Whether another model has any depends on its learners."""
    method = METHODS[settings.adjustment]
    has_learner = settings.propensity != LOGISTIC or "outcome_model" in method.reads
    if has_learner or not RANKINGS[settings.ranking].is_formula:
        yield f"Any cross-validation of a penalty used {settings.penalty_folds} folds."
    if has_learner:
        yield f"Any other cross-validation or out-of-fold prediction used {settings.folds} folds."


def _outcome_models(settings: Analysis, kinds: Collection[str]) -> Iterator[str]:
    method, censored = METHODS[settings.adjustment], "survival" in kinds
    if censored:
        yield method.survival_text
        if settings.stratify_by:
            columns = ("matched set" if name == MATCHED_SET else name for name in settings.stratify_by)
            yield f"The adjusted Cox models were stratified by {listed(columns)}."
        if settings.censoring_weights is True:
            yield CENSORING_TEXT
    yield from (text for kind, text in UNTIMED_OUTCOMES.items() if kind in kinds)
    if settings.horizons and censored:
        yield f"Risks were compared at day {listed(f'{day:g}' for day in settings.horizons)}."
    if settings.bootstrap:
        yield f"95% intervals came from {settings.bootstrap:,} bootstrap resamples."
    else:
        yield method.interval_text(settings, censored)
