"""The sections of the report, in order. A section is a file of parts; docs/report.md says how to add one."""

from hdps_duck.report.view import Part
from hdps_duck.topics.balance.section import figures, summary, unbalanced
from hdps_duck.topics.checks.section import limits
from hdps_duck.topics.controls import section as controls
from hdps_duck.topics.controls.section import calibrated, every_control, nulls
from hdps_duck.topics.covariates import section as covariate_figures
from hdps_duck.topics.covariates.section import every_candidate, leading, shares
from hdps_duck.topics.curves.section import hazards, risk
from hdps_duck.topics.estimates.section import comparisons, headline
from hdps_duck.topics.heterogeneity.section import quartiles
from hdps_duck.topics.hidden_bias.section import e_values, plane, scenarios
from hdps_duck.topics.imputation.section import figure, pooled
from hdps_duck.topics.methods.section import code_lists, cohort, dimensions, prose, statement, variations
from hdps_duck.topics.overlap.section import calibration, distributions, positivity
from hdps_duck.topics.patients.flow_diagram import flow_diagram
from hdps_duck.topics.patients.section import all_arms, before_and_after, by_arm
from hdps_duck.topics.plasmode.section import design, performance
from hdps_duck.topics.risk_scores.section import calibration_plots, cohorts, drift, method, models
from hdps_duck.topics.sensitivity import section as sensitivity
from hdps_duck.topics.sensitivity.section import table
from hdps_duck.topics.subgroups.section import by_level
from hdps_duck.topics.tuning.section import choices, collinear
from hdps_duck.topics.weights.section import influence, spread

SECTIONS: dict[str, tuple[Part, ...]] = {
    "Answer": (headline, comparisons),
    "Diagnostics": (limits,),
    "Patients": (flow_diagram, all_arms, by_arm, before_and_after),
    "Risk over time": (risk, hazards),
    "Overlap and calibration": (distributions, calibration, positivity),
    "Balance": (summary, unbalanced, figures),
    "Weights": (spread, influence),
    "Empirical covariates": (
        leading,
        covariate_figures.figures,
        every_candidate,
        shares,
    ),
    "Model tuning": (choices, collinear),
    "Disease risk score": (
        cohorts,
        models,
        calibration_plots,
        drift,
    ),
    "Differences in effect": (quartiles,),
    "Sensitivity analyses": (table, sensitivity.figures),
    "Subgroups": (by_level,),
    "Negative controls": (nulls, controls.figures, calibrated, every_control),
    "Hidden bias": (e_values, plane, scenarios),
    "Missing data": (pooled, figure),
    "Plasmode simulation": (design, performance),
    "Methods": (
        cohort,
        prose,
        method,
        dimensions,
        code_lists,
        variations,
        statement,
    ),
}
