"""A study's disease risk scores: how they reach each sample, and the tables that describe them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import pandas as pd

from hdps_duck.folders import file_digest
from hdps_duck.progress import log
from hdps_duck.registry import on_first_use
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.study.historical import code_rules
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.study.study import Study
from hdps_duck.tables import (
    FittedSample,
    Table,
    counts,
    derived,
    effects,
    figures,
    plain,
    private,
)
from hdps_duck.topics.risk_scores.historical import cohort_table, fitted_scores
from hdps_duck.topics.risk_scores.performance import performance_tables
from hdps_duck.topics.risk_scores.score import OutcomeScores, RiskScore, SavedScores, saved_scores
from hdps_duck.warehouse.samples import Warehouse


@dataclass(frozen=True)
class RiskScores:
    """The risk models of every outcome."""

    study: Study
    chosen: str  # the name of the model that analyses use
    outcomes: dict[str, OutcomeScores]

    def score(self, outcome: str) -> RiskScore | None:
        return self.outcomes[outcome].models[self.chosen].score if outcome in self.outcomes else None

    def added_to(self, sample: Sample) -> Sample:
        """The sample with each patient's risk, which then follows them into subgroups and resamples."""
        if not (score := self.score(sample.outcome.name)):
            return sample
        for name, levels in score.levels.items():
            seen = sample.predefined[name].dropna().unique() if name in sample.predefined else ()
            if new := set(seen) - set(levels):
                message = "The risk score has not seen %d levels of %s, and treats them as its first."
                log.warning(message, len(new), name)
        return replace(sample, patients=sample.patients.assign(**{RISK_SCORE: score.predict(sample)}))

    def documents(self) -> dict[str, str]:
        """The file in which a result keeps the scores, for a later study to apply."""
        found = {name: score for name in self.outcomes if (score := self.score(name))}
        comparator, rules = self.study.cohort.comparator, code_rules(self.study)
        saved = SavedScores(comparator=comparator, dimensions=rules, outcomes=found)
        return {"risk_score.json": saved.model_dump_json(indent=1)}


def fit_risk_scores(warehouse: Warehouse, work: Path | None) -> RiskScores:
    """Fit the study's risk scores in its historical cohort, or read the saved ones that it names.

    With a `work` folder, the historical cohort's models stay there for reruns.
    """
    study = warehouse.study
    settings = cast(RiskScoreSettings, study.risk_score)
    if settings.historical:
        outcomes = fitted_scores(warehouse, settings, settings.historical, work)
    else:
        path = study.folder / str(settings.saved)
        outcomes = saved_scores(warehouse, settings, path)
        warehouse.fingerprints["risk_score.saved"] = file_digest(path)
    return RiskScores(study, settings.chosen, outcomes)


def _all_tables(fitted: FittedSample) -> dict[str, pd.DataFrame]:
    """The tables of one sample, with those that the historical cohort gave for its outcome."""
    risk_scores: RiskScores = fitted.risk_scores
    if not (found := risk_scores.outcomes.get(fitted.sample.outcome.name)):
        return {}
    tables = performance_tables(fitted.sample, fitted.fits, found.models, risk_scores.chosen)
    return tables | found.tables | {"risk_cohorts": cohort_table(found.past, fitted.sample)}


def _rows_of(name: str) -> Callable[[FittedSample], pd.DataFrame | None]:
    return lambda fitted: fitted.once(_all_tables).get(name)


def _intervals(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_lower", "_upper")]


TABLES = (
    Table(
        "risk_models",
        "How each risk model does in the historical cohort and in both concurrent arms.",
        keys=("model",),
        columns=(
            plain("description", "chosen", "penalty", "variables", "status", blind=True),
            counts("historical_events", blind=True),
            figures(*_intervals("c_apparent"), "c_cross_validated", "optimism", "lambda", blind=True),
            effects(*_intervals("c_comparator", "c_target", "dry_run", "crude_dry_run")),
            effects(*_intervals("odds_ratio", "hazard_ratio", "crude_hazard_ratio")),
            effects("hl_comparator", "hl_comparator_p", "hl_target", "hl_target_p"),
            derived("events_per_variable", blind=True),
            derived(*_intervals("crude_odds_ratio")),
        ),
        per_sample=_rows_of("risk_models"),
        derive=on_first_use("hdps_duck.disclosure.outcomes:risk_models"),
    ),
    Table(
        "risk_calibration",
        "The predicted risk and the events in each tenth of each risk score, by arm.",
        keys=("arm", "model", "group"),
        columns=(counts("patients", "events"), figures("predicted")),
        per_sample=_rows_of("risk_calibration"),
    ),
    Table(
        "risk_periods",
        "The size and dates of the historical cohort, and its overlap with the concurrent one.",
        keys=(),
        columns=(
            counts("patients", "events", "in_both", "reaching_concurrent", blind=True),
            private("first_entry", "last_entry", "last_follow_up", "concurrent_from", blind=True),
        ),
        per_sample=_rows_of("risk_periods"),
    ),
    Table(
        "risk_codes",
        "The codes of the historical cohort, ranked by how well each predicts the outcome.",
        keys=("dimension", "code"),
        columns=(
            plain("label", blind=True),
            counts("patients", "events", blind=True),
            private("log_likelihood", "rank", "selected", blind=True),
        ),
        per_sample=_rows_of("risk_codes"),
        derive=on_first_use("hdps_duck.disclosure.patients:risk_codes"),
    ),
    Table(
        "risk_optimism",
        "The rank correlation between events per variable and optimism, over the unpenalised models.",
        keys=(),
        columns=(plain("models", blind=True), figures("spearman", blind=True)),
        per_sample=_rows_of("risk_optimism"),
    ),
    Table(
        "risk_drift",
        "The codes whose prevalence changed between the historical and the concurrent period.",
        keys=("dimension", "code"),
        columns=(
            plain("label", blind=True),
            counts("patients_historical", "patients_concurrent", blind=True),
            derived("prevalence_historical", "prevalence_concurrent", "smd", blind=True),
            private("coefficient", "drifted", blind=True),
        ),
        per_sample=_rows_of("risk_drift"),
        derive=on_first_use("hdps_duck.disclosure.patients:risk_drift"),
    ),
    Table(
        "risk_cohorts",
        "The predefined covariates and the outcome, in the historical cohort and in both concurrent arms.",
        keys=("cohort", "covariate", "level"),
        columns=(counts("patients", "count"), derived("mean", "sd"), private("varying")),
        per_sample=_rows_of("risk_cohorts"),
        derive=on_first_use("hdps_duck.disclosure.patients:risk_cohorts"),
    ),
)
