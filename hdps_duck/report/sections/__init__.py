"""The sections of the report, in order. A section is a file of parts; docs/report.md says how to add one."""

from hdps_duck.report.sections import (
    answer,
    balance,
    checks,
    covariates,
    curves,
    design,
    heterogeneity,
    methods,
    overlap,
    patients,
    plasmode,
    risk_scores,
    sensitivity,
    tuning,
    unmapped,
    weights,
)
from hdps_duck.report.sections.attrition import flow_diagram
from hdps_duck.report.view import Part

SECTIONS: dict[str, tuple[Part, ...]] = {
    "Answer": (answer.headline, answer.comparisons),
    "Diagnostics": (checks.limits,),
    "Patients": (flow_diagram, patients.all_arms, patients.incidence, patients.before_and_after),
    "Risk over time": (curves.risk, curves.hazards),
    "Overlap and calibration": (overlap.distributions, overlap.calibration, overlap.positivity),
    "Balance": (balance.summary, balance.unbalanced, balance.figures),
    "Weights": (weights.spread, weights.influence),
    "Empirical covariates": (
        covariates.leading,
        covariates.figures,
        covariates.every_candidate,
        unmapped.shares,
    ),
    "Model tuning": (tuning.choices, tuning.collinear),
    "Disease risk score": (
        risk_scores.cohorts,
        risk_scores.models,
        risk_scores.calibration_plots,
        risk_scores.drift,
    ),
    "Differences in effect": (heterogeneity.quartiles,),
    "Sensitivity analyses": (sensitivity.table, sensitivity.figures),
    "Plasmode simulation": (plasmode.design, plasmode.performance),
    "Methods": (
        design.cohort,
        methods.prose,
        risk_scores.method,
        design.dimensions,
        design.code_lists,
        methods.variations,
        methods.disclosure,
    ),
}
