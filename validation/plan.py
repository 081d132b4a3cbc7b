"""The scenarios and methods. Each was fixed before its results were seen, and no result may change it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Oracle = Literal["true score", "summary", "second draw"]
EVERY_OUTCOME = ("outcome", "binary", "value")


@dataclass(frozen=True)
class Case:
    """Settings of the simulator, and the size of each replicate."""

    title: str
    scenario: dict[str, Any]
    patients: int
    outcomes: tuple[str, ...] = ("binary",)
    effort: int = 1  # multiplies each method's replicates


@dataclass(frozen=True)
class Method:
    """The settings of an analysis. Slow methods get fewer replicates, the first of the same series."""

    title: str
    replicates: int
    settings: dict[str, Any] = field(default_factory=dict)
    outcomes: tuple[str, ...] = EVERY_OUTCOME
    patients: int | None = None  # if not the case's
    oracle: Oracle | None = None


FRAILTY = {
    "arms": {"old": 1, "new": 1},
    "effects": [0.8],
    "binary_outcomes": 1,
    "risk": 0.15,
    "covariates": 12,
    "codes": 2000,
    "records": 160,
    "instruments": 0,
}
COMPARISON_CASES = {
    "frailty": Case("Hidden frailty", FRAILTY, 6000, effort=2),
    "instruments": Case("Instruments", FRAILTY | {"instruments": 20}, 6000),
    "rare": Case("Rare outcome", FRAILTY | {"risk": 0.02}, 6000),
    "poor_overlap": Case("Poor overlap", FRAILTY | {"separation": 4}, 6000),
    "new_drug": Case("Small new-drug arm", FRAILTY | {"arms": {"old": 19, "new": 1}}, 6000),
}

EVERY_CANDIDATE = {"top_codes": "all", "k": "all"}
QUICK = {"penalty_folds": 5, "folds": 3}
COMPONENTS = EVERY_CANDIDATE | {"propensity": "principal_components"}
COMPARISON_METHODS = {
    "crude": Method("Crude", 40),
    "predefined": Method("Predefined", 40),
    "hdps": Method("Default hdPS", 40),
    "hdps_100": Method("hdPS, k = 100", 40, {"k": 100}),
    "hdps_no_instruments": Method("hdPS without instruments", 40, {"drop_instruments": True}),
    "hdps_overlap": Method("hdPS, overlap weights", 40, {"estimand": "overlap"}),
    "lasso": Method("LASSO", 8, EVERY_CANDIDATE | QUICK | {"propensity": "lasso"}),
    "post_lasso": Method("Post-LASSO", 8, EVERY_CANDIDATE | QUICK | {"propensity": "post_lasso"}),
    "post_lasso_500": Method("Post-LASSO of the top 500", 16, QUICK | {"propensity": "post_lasso"}),
    "adaptive_lasso": Method(
        "Outcome-adaptive LASSO", 8, EVERY_CANDIDATE | QUICK | {"propensity": "outcome_adaptive_lasso"}
    ),
    "components": Method("Principal components", 20, COMPONENTS),
    "super_learner": Method("Super Learner", 5, QUICK | {"propensity": "super_learner", "learner_k": [100]}),
    "tmle": Method("TMLE", 16, QUICK | {"adjustment": "tmle"}),
    "tmle_components": Method(
        "TMLE on components", 8, COMPONENTS | {"adjustment": "tmle", "outcome_model": "principal_components"}
    ),
    "ctmle": Method("Collaborative TMLE", 8, QUICK | {"adjustment": "ctmle"}),
    "risk_score": Method("Disease risk score", 40, {"balance_on": "risk", "adjustment": "strata"}),
}

# The population and the replicates are new, so no method here was chosen for doing well on them.
RESIDUAL_CASES = {
    "fresh": Case("6,000 patients", FRAILTY | {"seed": 3}, 6000, effort=5),
    "larger": Case("24,000 patients", FRAILTY | {"seed": 4}, 24_000),
}
RESIDUAL_METHODS = {
    "predefined": Method("Predefined", 30),
    "hdps": Method("Default hdPS", 30),
    "hdps_overlap": Method("hdPS, overlap weights", 30, {"estimand": "overlap"}),
    "hdps_100": Method("hdPS, k = 100", 30, {"k": 100}),
    "post_lasso": replace(COMPARISON_METHODS["post_lasso"], replicates=15),
    "hdps_apart": Method("Default hdPS, ranked on a second draw", 30, oracle="second draw"),
    "hdps_100_apart": Method("k = 100, ranked on a second draw", 30, {"k": 100}, oracle="second draw"),
    "summary": Method("Ideal summary of the codes", 30, {"k": 0}, oracle="summary"),
    "summary_overlap": Method(
        "Ideal summary, overlap weights", 30, {"k": 0, "estimand": "overlap"}, oracle="summary"
    ),
    "true_score": Method("True score", 30, {"k": 0}, oracle="true score"),
}

MEASURED = {
    "arms": {"old": 3, "new": 2},
    "effects": [0.8],
    "binary_outcomes": 1,
    "continuous_outcomes": 1,
    "risk": 0.25,
    "covariates": 8,
    "codes": 30,
    "records": 12,
    "instruments": 0,
    "frailty": 0,
}
COVERAGE_CASES = {"measured": Case("All confounders measured", MEASURED, 2000, EVERY_OUTCOME)}


def _estimator(title: str, outcomes: tuple[str, ...] = EVERY_OUTCOME, **settings: Any) -> Method:
    return Method(title, 1000, {"k": 10, "horizons": [1825]} | settings, outcomes)


def _learner(title: str, patients: int | None = None, **settings: Any) -> Method:
    return replace(_estimator(title, BINARY, **QUICKEST, **settings), patients=patients)


BINARY = ("binary",)
QUICKEST: dict[str, Any] = {"penalty_folds": 3, "folds": 2}
SMALL = 500  # patients, for the methods that are slowest
COVERAGE_METHODS = {
    "crude": _estimator("Crude, which should not cover"),
    "ate": _estimator("ATE weights"),
    "att": _estimator("ATT weights", estimand="att"),
    "overlap": _estimator("Overlap weights", estimand="overlap"),
    "truncated": _estimator("Truncated weights", truncate_percentile=99),
    "trimmed": _estimator("Trimmed, then weighted", trim="asymmetric"),
    "matching": _estimator("Matching 1:1", adjustment="matching"),
    "matching_3": _estimator("Matching 1:3", adjustment="matching", match_ratio=3),
    "strata": _estimator("Strata", adjustment="strata"),
    "fine_strata": _estimator("Fine strata", adjustment="fine_strata"),
    "regression": _estimator("Regression on the score", adjustment="regression"),
    "aipw": _estimator("AIPW", adjustment="aipw", outcome_model="linear"),
    "tmle": _estimator("TMLE", adjustment="tmle", outcome_model="linear"),
    "components": _estimator(
        "Weights, principal components", propensity="principal_components", components=5
    ),
    "ctmle": _estimator("Collaborative TMLE", BINARY, adjustment="ctmle", outcome_model="linear", **QUICKEST),
    "dml": _estimator("Double machine learning", BINARY, adjustment="dml", outcome_model="linear", folds=2),
    "tmle_lasso": _estimator("TMLE, LASSO outcome model", BINARY, adjustment="tmle", penalty_folds=3),
    "lasso": _estimator("Weights, LASSO", BINARY, propensity="lasso", penalty_folds=3),
    "adaptive_lasso": _estimator(
        "Weights, outcome-adaptive LASSO", BINARY, propensity="outcome_adaptive_lasso", penalty_folds=3
    ),
    "post_lasso": _learner("Weights, post-LASSO", propensity="post_lasso"),
    "ridge": _learner("Weights, ridge", propensity="ridge"),
    "elastic_net": _learner("Weights, elastic net", propensity="elastic_net"),
    "group_lasso": _learner("Weights, group LASSO", SMALL, propensity="group_lasso"),
    "collaborative_lasso": _learner("Weights, collaborative LASSO", SMALL, propensity="collaborative_lasso"),
    "highly_adaptive": _learner("Weights, highly adaptive LASSO", SMALL, propensity="highly_adaptive_lasso"),
    "outcome_highly_adaptive": _learner(
        "Weights, outcome highly adaptive LASSO", SMALL, propensity="outcome_highly_adaptive_lasso"
    ),
    "boosting": _learner("Weights, gradient boosting", propensity="gradient_boosting"),
    "forest": _learner("Weights, random forest", SMALL, propensity="random_forest"),
    "super_learner": _learner("Weights, Super Learner", propensity="super_learner"),
    "causal_forest": _learner("Causal forest", SMALL, adjustment="causal_forest", outcome_model="linear"),
    "x_learner": _learner("X-learner", SMALL, adjustment="x_learner", outcome_model="linear"),
    "risk_strata": _estimator("Risk score, strata", BINARY, balance_on="risk", adjustment="strata"),
    "risk_matching": _estimator("Risk score, matching", BINARY, balance_on="risk", adjustment="matching"),
    "risk_regression": _estimator(
        "Risk score, regression", BINARY, balance_on="risk", adjustment="regression"
    ),
    "both_strata": _estimator("Both scores, strata", BINARY, balance_on="both", adjustment="strata"),
    "both_matching": _estimator("Both scores, matching", BINARY, balance_on="both", adjustment="matching"),
    "bootstrap": _estimator("ATE weights, bootstrap", BINARY, bootstrap=100),
    "bootstrap_matching": _estimator("Matching 1:1, bootstrap", BINARY, adjustment="matching", bootstrap=100),
}

STUDIES = {
    "comparison": (COMPARISON_CASES, COMPARISON_METHODS),
    "residual": (RESIDUAL_CASES, RESIDUAL_METHODS),
    "coverage": (COVERAGE_CASES, COVERAGE_METHODS),
}
