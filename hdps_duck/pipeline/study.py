"""Every comparison and outcome of a study, gathered into tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hdps_duck.covariates.selection import rank
from hdps_duck.fit import Fit
from hdps_duck.pipeline.analysis import NO_COVARIATES, analyse, planned_analyses
from hdps_duck.pipeline.bootstrap import bootstrapped
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.study.study import PRIMARY, Study, check_targets
from hdps_duck.topics.balance.tables import (
    covariate_variation,
    imbalance_table,
    judge_balance,
    positivity_table,
)
from hdps_duck.topics.checks.tables import check_table
from hdps_duck.topics.covariates.tables import column_names, scores, wide_matrix
from hdps_duck.topics.curves.tables import curve_table, hazards_table
from hdps_duck.topics.estimates.tables import estimates, horizon_table, outcome_variation
from hdps_duck.topics.heterogeneity.tables import heterogeneity_tables, predicted_effects
from hdps_duck.topics.hidden_bias.scenarios import _corrected
from hdps_duck.topics.hidden_bias.tables import E_VALUES, _e_values, strength_tables
from hdps_duck.topics.imputation.tables import imputation_tables
from hdps_duck.topics.overlap.tables import (
    calibration_table,
    overall_balance_table,
    overlap_table,
    score_table,
)
from hdps_duck.topics.patients.tables import _attrition, _missing, incidence_table
from hdps_duck.topics.risk_scores.tables import add_risk_scores
from hdps_duck.topics.subgroups.tables import subgroup_tables
from hdps_duck.topics.tuning.tables import _coefficients, _tuning
from hdps_duck.topics.weights.tables import heaviest_table, weight_table
from hdps_duck.warehouse.samples import Warehouse

Describer = Callable[[Sample, Sequence[Fit], Study], dict[str, pd.DataFrame]]


def bias_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    e_values = pd.DataFrame([row for fit in fits for row in _e_values(sample, fit)], columns=E_VALUES)
    tables = {"e_values": e_values.astype({"horizon_days": float, "rare": "boolean"})}
    corrected = [
        {"analysis": fit.name, "scenario": name} | row
        for name, scenario in study.bias_analysis.items()
        if scenario.concerns(sample.target, sample.outcome.name)
        for fit in fits
        for row in _corrected(sample, fit, scenario)
    ]
    if corrected:
        tables["bias_analysis"] = pd.DataFrame(corrected).astype({"horizon_days": float})
    return tables


def describe(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    """The tables of every run."""
    balance, tests = judge_balance(sample, fits, study)
    return {
        "balance": balance,
        "balance_tests": tests,
        "diagnostics": check_table(sample, fits, balance, tests, study.diagnostics),
        "balance_summary": imbalance_table(balance, study.diagnostics),
        "horizon_events": horizon_table(sample, fits),
        "positivity": positivity_table(sample, balance),
        "covariate_variation": covariate_variation(sample, balance),
        "outcome_variation": outcome_variation(sample, fits),
    }


# Each makes tables about one sample and its fits. Tables of the same name are stacked.
DESCRIBERS: tuple[Describer, ...] = (
    lambda sample, fits, study: fit_tables(sample, fits),
    describe,
    subgroup_tables,
    bias_tables,
    imputation_tables,
    heterogeneity_tables,
)


def describe_further(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    """The tables that take longer, and that a run without a report leaves out."""
    return {
        "incidence": incidence_table(sample),
        "curves": curve_table(sample, fits),
        "proportional_hazards": hazards_table(sample, fits),
        "weights": weight_table(sample, fits),
        "heaviest_weights": heaviest_table(sample, fits),
        "overlap": overlap_table(sample, fits),
        "score_fit": score_table(sample, fits),
        "calibration": calibration_table(sample, fits),
        "overall_balance": overall_balance_table(sample, fits),
    }


# These are skipped when no report is asked for.
REPORT_DESCRIBERS: tuple[Describer, ...] = (
    describe_further,
    strength_tables,
)


@dataclass
class Findings:
    """Tables that grow a sample at a time."""

    parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    patients: dict[tuple[str, str, str], pa.Table] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)

    def add(self, sample: Sample, tables: dict[str, pd.DataFrame]) -> None:
        keys = {"target": sample.target, "comparator": sample.comparator, "outcome": sample.outcome.name}
        for name, table in tables.items():
            self.parts[name].append(table.assign(**keys)[[*keys, *table.columns]])

    def add_whole(self, tables: dict[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            self.parts[name].append(table)

    def add_patients(self, sample: Sample, kind: str, table: pa.Table | None) -> None:
        if table is not None:
            self.patients[kind, sample.target, sample.outcome.name] = table

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
            for name, parts in self.parts.items()
        }


def select_study(warehouse: Warehouse, study: Study) -> Findings:
    """Steps 1 to 5."""
    findings = Findings()
    findings.add_whole(warehouse.study_tables())
    for target in warehouse.targets:
        for outcome in study.outcomes_of_interest:
            _add_selection(findings, warehouse.sample(target, outcome), study, (), blind=False)
    return findings


def analyse_study(
    warehouse: Warehouse, study: Study, work: Path | None, *, report: bool, blind: bool, keep: bool
) -> Findings:
    """Steps 1 to 7, with the diagnostics. `keep` says whether `work` outlasts the run."""
    check_targets(study, warehouse.targets)
    findings, describers = Findings(), DESCRIBERS + (REPORT_DESCRIBERS if report else ())
    if scorer := add_risk_scores(warehouse, work, keep=keep):
        describers += (lambda sample, fits, study: scorer.describe(sample, fits),)
        findings.documents["risk_score.json"] = scorer.saved().model_dump_json(indent=1)
    findings.add_whole(warehouse.study_tables())
    for target in warehouse.targets:
        for outcome in study.outcomes_of_interest:
            with stage("Reading the sample", f"{target}, {outcome}"):
                sample = warehouse.sample(target, outcome)
            fits = fit_analyses(sample, study)
            _add_selection(findings, sample, study, fits, blind=blind)
            findings.add_patients(sample, "effects", None if blind else predicted_effects(sample, fits))
            findings.add_patients(sample, "scores", scores(sample, fits))
            with stage("Diagnostics", f"{target}, {outcome}"):
                for describer in describers:
                    findings.add(sample, describer(sample, fits, study))
    return findings


def fit_analyses(sample: Sample, study: Study) -> list[Fit]:
    """Every analysis of the study, on one sample."""
    fits: list[Fit] = []
    for name, settings in planned_analyses(study, sample).items():
        with stage("Fitting", f"{sample.target}, {sample.outcome.name}, {name}"):
            fits.append(bootstrapped(sample, analyse(sample, name, settings, fits)))
    return fits


def _add_selection(
    findings: Findings, sample: Sample, study: Study, fits: Sequence[Fit], *, blind: bool
) -> None:
    with stage("Selecting covariates", f"{sample.target}, {sample.outcome.name}"):
        ranking = rank(sample, study.analysis)
        selected = ranking[ranking["selected"]] if len(ranking) else NO_COVARIATES
        names = pd.Series(column_names(sample, selected), selected.index, dtype=object)
        for fit in fits:
            if fit.name == PRIMARY:  # a lasso or ctmle may leave some of the selected ones out
                ranking = ranking.assign(
                    in_model=ranking.index.isin(fit.covariates.index) & bool(fit.propensity)
                )
        findings.add(sample, {"covariates": ranking.assign(column=names)})
        findings.add_patients(sample, "matrix", wide_matrix(sample, selected, blind=blind))


def fit_tables(sample: Sample, fits: Sequence[Fit]) -> dict[str, pd.DataFrame]:
    return {
        "estimates": estimates(sample, fits),
        "attrition": _attrition(sample, fits),
        "coefficients": _coefficients(fits),
        "tuning": _tuning(fits),
        "missing": _missing(sample),
    }
