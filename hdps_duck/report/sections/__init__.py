"""The sections of the report, in order. A section is a file of parts; docs/report.md says how to add one."""

from hdps_duck.report.sections import (
    answer,
    balance,
    checks,
    covariates,
    curves,
    heterogeneity,
    methods,
    overlap,
    patients,
    plasmode,
    risk_scores,
    sensitivity,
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
    "Balance": (balance.summary, balance.figures),
    "Weights": (weights.spread, weights.influence),
    "Empirical covariates": (
        covariates.leading,
        covariates.figures,
        covariates.every_candidate,
        unmapped.shares,
    ),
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
        methods.prose,
        risk_scores.method,
        methods.dimensions,
        methods.variations,
        methods.disclosure,
    ),
}
