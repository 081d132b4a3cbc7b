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


def _with_straight_lines(methods: dict[str, Method], names: str) -> dict[str, Method]:
    """The named methods under `numeric_terms: linear`, as their stored results ran. A dagger marks them."""
    return {
        name: replace(
            method, title=f"{method.title} †", settings=method.settings | {"numeric_terms": "linear"}
        )
        for name, method in methods.items()
        if name in names.split()
    }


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
LASSO = EVERY_CANDIDATE | QUICK | {"propensity": "lasso"}
ESTIMATED: dict[str, Any] = {"variance": "estimated_score"}
COMPARISON_METHODS = {
    "crude": Method("Crude", 40),
    "predefined": Method("Predefined", 40),
    "hdps": Method("Default hdPS", 40),
    "hdps_500": Method("hdPS, k = 500", 40, {"k": 500}),
    "hdps_estimated": Method("Default hdPS, variance for an estimated score", 40, ESTIMATED),
    "hdps_no_instruments": Method("hdPS without instruments", 40, {"drop_instruments": True}),
    "hdps_overlap": Method("hdPS, overlap weights", 40, {"estimand": "overlap"}),
    "lasso": Method("LASSO", 16, LASSO),
    "lasso_shrunken": Method("LASSO, not recalibrated", 8, LASSO | {"recalibrate": False}),
    "elastic_net": Method("Elastic net", 8, LASSO | {"propensity": "elastic_net"}),
    "ridge": Method("Ridge of the top 500", 16, QUICK | {"propensity": "ridge", "k": 500}),
    "post_lasso": Method("Post-LASSO", 8, EVERY_CANDIDATE | QUICK | {"propensity": "post_lasso"}),
    "post_lasso_500": Method("Post-LASSO of the top 500", 16, QUICK | {"propensity": "post_lasso", "k": 500}),
    "adaptive_lasso": Method(
        "Outcome-adaptive LASSO", 8, EVERY_CANDIDATE | QUICK | {"propensity": "outcome_adaptive_lasso"}
    ),
    "components": Method("Principal components", 20, COMPONENTS),
    "super_learner": Method(
        "Super Learner of the top 500",
        5,
        QUICK | {"propensity": "super_learner", "k": 500, "learner_k": [100]},
    ),
    "tmle": Method("TMLE", 16, QUICK | {"adjustment": "tmle"}),
    "tmle_components": Method(
        "TMLE on components", 8, COMPONENTS | {"adjustment": "tmle", "outcome_model": "principal_components"}
    ),
    "ctmle": Method("Collaborative TMLE of the top 500", 8, QUICK | {"adjustment": "ctmle", "k": 500}),
    "risk_score": Method("Disease risk score", 40, {"balance_on": "risk", "adjustment": "strata"}),
}
COMPARISON_METHODS |= _with_straight_lines(
    COMPARISON_METHODS,
    "hdps_500 lasso_shrunken post_lasso post_lasso_500 adaptive_lasso components super_learner "
    "tmle_components ctmle",
)

# The population and the replicates are new, so no method here was chosen for doing well on them.
RESIDUAL_CASES = {
    "fresh": Case("6,000 patients", FRAILTY | {"seed": 3}, 6000, effort=5),
    "larger": Case("24,000 patients", FRAILTY | {"seed": 4}, 24_000),
}
RESIDUAL_METHODS = {
    "predefined": Method("Predefined", 30),
    "hdps": Method("Default hdPS", 30),
    "hdps_overlap": Method("hdPS, overlap weights", 30, {"estimand": "overlap"}),
    "hdps_500": Method("hdPS, k = 500", 30, {"k": 500}),
    "lasso": replace(COMPARISON_METHODS["lasso"], replicates=10),
    "post_lasso": replace(COMPARISON_METHODS["post_lasso"], replicates=15),
    "hdps_apart": Method("Default hdPS, ranked on a second draw", 30, oracle="second draw"),
    "hdps_500_apart": Method("k = 500, ranked on a second draw", 30, {"k": 500}, oracle="second draw"),
    "summary": Method("Ideal summary of the codes", 30, {"k": 0}, oracle="summary"),
    "summary_overlap": Method(
        "Ideal summary, overlap weights", 30, {"k": 0, "estimand": "overlap"}, oracle="summary"
    ),
    "true_score": Method("True score", 30, {"k": 0}, oracle="true score"),
}
RESIDUAL_METHODS |= _with_straight_lines(
    RESIDUAL_METHODS, "hdps_500 hdps_500_apart summary summary_overlap true_score"
)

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
    "ate_estimated": _estimator("ATE weights, estimated score", **ESTIMATED),
    "att_estimated": _estimator("ATT weights, estimated score", estimand="att", **ESTIMATED),
    "overlap_estimated": _estimator("Overlap weights, estimated score", estimand="overlap", **ESTIMATED),
    "truncated_estimated": _estimator(
        "Truncated weights, estimated score", truncate_percentile=99, **ESTIMATED
    ),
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
COVERAGE_METHODS |= _with_straight_lines(
    COVERAGE_METHODS,
    "ctmle dml tmle_lasso adaptive_lasso post_lasso group_lasso highly_adaptive outcome_highly_adaptive "
    "boosting forest super_learner causal_forest x_learner bootstrap bootstrap_matching",
)

STUDIES = {
    "comparison": (COMPARISON_CASES, COMPARISON_METHODS),
    "residual": (RESIDUAL_CASES, RESIDUAL_METHODS),
    "coverage": (COVERAGE_CASES, COVERAGE_METHODS),
}
