"""How an analysis adjusted and estimated, in the words of a methods section."""

from collections.abc import Collection, Iterator
from typing import Any

from hdps_duck import formats
from hdps_duck.methods.strata import strata_count
from hdps_duck.methods.trimming import DEFAULT_LIMITS
from hdps_duck.study.analysis import PENALISED, Analysis, is_flexible, learner_name

SCORES = {
    "propensity": "propensity score",
    "risk": "disease risk score",
    "both": "propensity and risk scores",
}
WEIGHTINGS = {
    "ate": "inverse probability of treatment weighting",
    "att": "standardised mortality ratio weighting",
    "overlap": "overlap weighting",
}
ESTIMANDS = {
    "ate": "the average effect in all patients",
    "att": "the average effect in the target arm",
    "overlap": "the average effect in the overlap population",
}

SELECTORS = {
    "outcome_lasso": "by a cross-validated lasso of the outcome on treatment and all covariates",
    "bross_lasso": "by a cross-validated lasso of the outcome, among the highest by Bross's formula",
    "random_forest": "by their importance in a random forest of the outcome",
}
ESTIMATORS = {
    "aipw": "augmented inverse probability weighting",
    "tmle": "targeted maximum likelihood estimation",
    "dml": "double machine learning",
    "ctmle": "scalable collaborative targeted maximum likelihood estimation",
    "causal_forest": "a causal forest with augmented inverse probability weighting",
    "x_learner": "an X-learner with augmented inverse probability weighting",
}
_LEARNERS = {
    **dict.fromkeys(("logistic", "linear"), "unpenalised regression"),
    "lasso": "a lasso",
    "post_lasso": "unpenalised regression on the covariates kept by a lasso",
    "ridge": "ridge regression",
    "elastic_net": "an elastic net with alpha {l1_ratio:g}",
    "principal_components": "regression on up to {components} principal components",
    "outcome_adaptive_lasso": "the outcome-adaptive lasso",
    "group_lasso": "a group lasso across the treatment and outcome models",
    "collaborative_lasso": "the collaborative-controlled lasso",
    "highly_adaptive_lasso": "the highly adaptive lasso on up to {max_basis:,} basis functions",
    "outcome_highly_adaptive_lasso": "the outcome highly adaptive lasso on up to {max_basis:,} functions",
    "gradient_boosting": "gradient-boosted trees",
    "random_forest": "a random forest",
}


def adjustment_phrase(settings: Analysis) -> str:
    """What follows "adjusted by"."""
    score, strata = SCORES[settings.balance_on], strata_count(settings)
    if settings.balance_on == "both" and settings.adjustment == "strata":
        return f"{strata} by {strata} strata of the {score}"
    phrases = {
        "weighting": WEIGHTINGS[settings.estimand],
        "matching": f"1:{settings.match_ratio} nearest-neighbour matching on the {score}",
        "strata": f"{strata} strata of the {score}",
        "fine_strata": f"fine stratification weights, from {strata} strata of the {score}",
        "regression": f"regression on the {score}",
    }
    return (phrases | ESTIMATORS)[settings.adjustment]


def adjustment_sentences(settings: Analysis) -> str:
    return " ".join(filter(None, _adjustment(settings)))


def _adjustment(settings: Analysis) -> Iterator[str]:
    if settings.balance_on != "risk":
        yield f"The propensity score was estimated by {propensity_phrase(settings)}."
    yield _trimming(settings)
    estimand = ESTIMANDS[settings.estimand]
    yield f"Confounding was addressed by {adjustment_phrase(settings)}, to estimate {estimand}."
    if (
        settings.adjustment in ("weighting", "fine_strata")
        and settings.stabilize
        and settings.estimand == "ate"
    ):
        yield "Weights were stabilised by each arm's share of the patients."
    if settings.truncate_percentile:
        yield f"Weights were truncated at percentile {settings.truncate_percentile:g} of both arms together."
    if settings.adjustment == "matching":
        first = "closest pair" if settings.match_order == "closest" else "largest score"
        yield f"Matching was without replacement, the {first} first, with {_caliper(settings)}."
    if settings.adjustment == "regression":
        yield f"The score entered the outcome model as a {settings.score_terms} term."


def _caliper(settings: Analysis) -> str:
    if not settings.caliper:
        return "no caliper"
    if settings.balance_on == "both":
        return f"a caliper of {settings.caliper:g} on the Euclidean distance between the standardised logits"
    return f"a caliper of {settings.caliper:g} standard deviations of the score's logit"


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
    elif settings.variance == "estimated_score":
        sentences.append(
            "95% intervals used a sandwich variance that allows for the estimation of the propensity score."
        )
    elif settings.adjustment in ("weighting", "fine_strata", "matching"):
        sentences.append("95% intervals used a robust (sandwich) variance.")
    return " ".join(sentences)


def _learner(learner: Any, settings: Analysis) -> str:
    name = learner_name(learner)
    if name == "super_learner":
        return (
            f"a super learner over {formats.listed([_learner(each, settings) for each in settings.learners])}"
        )
    return _LEARNERS[name].format(**vars(settings)) if name in _LEARNERS else f"a {name.strip('<>')}"


def propensity_phrase(settings: Analysis) -> str:
    """What follows "The propensity score was estimated by"."""
    if settings.adjustment == "ctmle":
        return "logistic regression on as many ordered covariates as collaborative cross-validation chose"
    if settings.propensity == "logistic":
        return "unpenalised logistic regression"
    phrase = _learner(settings.propensity, settings)
    if settings.propensity in PENALISED:
        how: dict[Any, str] = {
            "deviance": f"chosen by {settings.penalty_folds}-fold cross-validated deviance",
            "balance": "chosen for covariate balance",
        }
        penalty = how.get(settings.penalty, f"of {settings.penalty}")
        phrase = f"{phrase}, with a penalty {penalty} and none on the predefined covariates"
    if settings.undoes_shrinkage:
        return f"{phrase}. {_recalibration(settings)}"
    return phrase + f", predicting out of fold in {settings.folds} folds" * is_flexible(settings.propensity)


def _recalibration(settings: Analysis) -> str:
    sentence = (
        "The score was recalibrated by unpenalised logistic regression on the predefined covariates and the"
        " empirical covariates' part of its log odds"
    )
    if settings.propensity not in ("ridge", "elastic_net"):
        return sentence
    lowered = (
        "Where the smaller arm had more patients than the model had empirical covariates, the ridge part of"
        " that penalty was then lowered to a tenth. "
    ) * (settings.penalty == "deviance")
    return f"{lowered}{sentence}, with a slope of at most 2"


def estimator_sentences(settings: Analysis, censored: bool) -> str:
    """The outcome model, cross-fitting, bounds and intervals. Empty unless the estimator is doubly robust."""
    if settings.adjustment not in ESTIMATORS:
        return ""
    bound = "5 / (sqrt(n) ln n)" if settings.score_bound == "auto" else settings.score_bound
    sentences = [
        f"The outcome was modelled by {_learner(settings.outcome_model, settings)}.",
        "The same learner modelled the hazards of censoring and of any competing event." * censored,
        f"Models were cross-fitted in {settings.folds} folds, with selection repeated in each."
        * settings.is_cross_fitted,
        "The out-of-fold score was recalibrated by logistic regression."
        * (settings.is_cross_fitted and settings.adjustment != "ctmle"),
        f"The probability of each arm was bounded below at {bound}." * (settings.estimand != "overlap"),
        "95% intervals came from the influence function.",
    ]
    return " ".join(filter(None, sentences))
