"""The scenarios and methods. They were fixed before any result was seen, and no result may change them."""

from dataclasses import dataclass, field
from typing import Any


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
COMPONENTS = EVERY_CANDIDATE | {"propensity": "principal_components"}
COMPARISON_METHODS = {
    "crude": Method("Crude", 40),
    "predefined": Method("Predefined", 40),
    "hdps": Method("Default hdPS", 40),
    "hdps_100": Method("hdPS, k = 100", 40, {"k": 100}),
    "hdps_no_instruments": Method("hdPS without instruments", 40, {"drop_instruments": True}),
    "hdps_overlap": Method("hdPS, overlap weights", 40, {"estimand": "overlap"}),
    "lasso": Method("LASSO", 10, EVERY_CANDIDATE | {"propensity": "lasso"}),
    "adaptive_lasso": Method(
        "Outcome-adaptive LASSO", 10, EVERY_CANDIDATE | {"propensity": "outcome_adaptive_lasso"}
    ),
    "components": Method("Principal components", 20, COMPONENTS),
    "super_learner": Method("Super Learner", 10, {"propensity": "super_learner"}),
    "tmle": Method("TMLE", 10, {"adjustment": "tmle"}),
    "tmle_components": Method(
        "TMLE on components", 10, COMPONENTS | {"adjustment": "tmle", "outcome_model": "principal_components"}
    ),
    "ctmle": Method("Collaborative TMLE", 10, {"adjustment": "ctmle"}),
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
COVERAGE_CASES = {
    "measured": Case("All confounders measured", MEASURED, 2000, ("outcome", "binary", "value"))
}


def _estimator(title: str, **settings: Any) -> Method:
    return Method(title, 1000, {"k": 10, "horizons": [1825]} | settings)


COVERAGE_METHODS = {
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
}

STUDIES = {
    "comparison": (COMPARISON_CASES, COMPARISON_METHODS),
    "coverage": (COVERAGE_CASES, COVERAGE_METHODS),
}
