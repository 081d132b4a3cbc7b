"""Control outcomes, put through the study's analyses, and the calibration of its estimates by them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import role_of
from hdps_duck.methods.effects import unanswered
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.pipeline.analysis import analyse, planned_analyses, rerun
from hdps_duck.pipeline.study import Run
from hdps_duck.progress import stage
from hdps_duck.registry import on_first_use
from hdps_duck.study.validity import NegativeControls
from hdps_duck.tables import (
    ANALYSIS,
    COUNTS,
    INTERVAL,
    MEASURE,
    VARYING,
    FittedSample,
    Table,
    derived,
    figures,
    plain,
    private,
)
from hdps_duck.topics.controls.positive_controls import inject, target_risks
from hdps_duck.topics.controls.systematic_error import ErrorModel, fit_error_model, fit_null
from hdps_duck.topics.estimates.tables import ESTIMATE, rerun_table
from hdps_duck.topics.profiles.tables import profile_table

INJECTED = ("hazard_ratio", "risk_ratio")  # without a horizon, these are what injection multiplies

KEYS = ["target", "comparator", "analysis", *MEASURE]
NULL = ["null_mean", "null_sd", "ease", "share_significant"]
MODEL = ["mean_intercept", "sd_intercept", "mean_slope", "sd_slope"]  # in the order of ErrorModel's fields
CALIBRATED = ["calibrated_estimate", "calibrated_ci_lower", "calibrated_ci_upper", "calibrated_p_value"]
Row = dict[Any, Any]


def control_table(run: Run, target: str) -> pd.DataFrame:
    study, settings = run.study, _settings(run)
    parts: list[pd.DataFrame] = []
    for design in (None, *(name for name in run.designs if name in settings.sensitivity)):
        for position, outcome in enumerate(settings.among(study.outcomes)):
            with stage("Negative controls", f"{target}, {outcome}"):
                fitted = (
                    run.fitted_design(design, target, outcome) if design else _fitted(run, target, outcome)
                )
                random = np.random.default_rng([study.analysis.seed, position])
                if fitted:
                    parts += _control(fitted, settings, random)
                    if (profiles := profile_table(fitted)) is not None:
                        run.add(fitted.sample, {"profiles": profiles})
        if design:
            run.designs[design].warehouse.release()
    return pd.concat(parts, ignore_index=True)


def _settings(run: Run) -> NegativeControls:
    """The study's block. This topic is only run for a study that has one."""
    return cast(NegativeControls, run.study.negative_controls)


def _fitted(run: Run, target: str, outcome: str) -> FittedSample:
    """One negative control under the analyses that are calibrated, and that have the study's own design."""
    sample = run.sample(target, outcome)
    fits = [
        analyse(sample, name, analysis)
        for name, analysis in planned_analyses(run.study, sample).items()
        if role_of(name) != "sensitivity" or name in _settings(run).sensitivity
    ]
    return FittedSample(sample, fits, run.study, run.blind)


def _control(
    negative: FittedSample, settings: NegativeControls, random: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """The rows of one negative control, then those of each positive control made from it."""
    sample, fits, study = negative.sample, negative.fits, negative.study
    yield _rows(negative, 1.0)
    risks = None
    for ratio in sorted(set(settings.positive_controls)):
        try:
            if risks is None:
                design = build_design(sample, negative.answer.covariates)
                risks = target_risks(sample.outcome, sample.treated, design)
            outcome = inject(sample.outcome, sample.treated, risks, ratio, random)
        except NotEstimable as reason:
            empty = [
                replace(fit, effects=unanswered(sample.outcome, fit.settings, str(reason))) for fit in fits
            ]
            yield _rows(FittedSample(sample, empty, study), ratio)
        else:
            positive, again = rerun(sample, fits, outcome=outcome, bootstrap=False)
            yield _rows(FittedSample(positive, again, study), ratio)


def _rows(control: FittedSample, true_ratio: float) -> pd.DataFrame:
    """The estimates of one control. Only ratios are kept, since risk differences share no scale."""
    sample, table = control.sample, rerun_table(control)
    known = table["measure"].map(is_ratio)
    if true_ratio > 1:
        known = table["measure"].isin(INJECTED) & table["horizon_days"].isna()
    keys = {"target": sample.target, "comparator": sample.comparator, "control": sample.outcome.name}
    table.insert(1, "true_ratio", true_ratio)
    return table[known].assign(**keys)[[*keys, *table.columns]]


def null_table(run: Run, _: None) -> pd.DataFrame:
    """The distribution of systematic error, for each comparison, analysis and measure."""
    groups, minimum = (
        run.table("controls").groupby(KEYS, dropna=False, sort=False),
        _settings(run).min_controls,
    )
    return pd.DataFrame(
        [dict(zip(KEYS, keys, strict=True)) | _null(rows, minimum) for keys, rows in groups],
        columns=[*KEYS, "negative_controls", "positive_controls", *NULL, *MODEL, "status"],
    ).astype({"horizon_days": float})


def _null(controls: pd.DataFrame, minimum: int) -> Row:
    """Fit the error to one group of controls. Without enough positive ones, it is taken to be constant."""
    usable = controls[controls["status"] == "ok"]
    negatives, positives = usable[usable["true_ratio"] == 1], usable[usable["true_ratio"] > 1]
    if positives["control"].nunique() < minimum:
        positives = positives[:0]
    sizes = {"negative_controls": len(negatives), "positive_controls": len(positives)}
    if len(negatives) < minimum:
        return sizes | {
            "status": f"not run: {len(negatives)} controls have an estimate, and it takes {minimum}"
        }
    model = null = fit_null(np.log(negatives["estimate"].to_numpy()), negatives["std_error"].to_numpy())
    if len(positives):
        logs = np.log(usable[["estimate", "true_ratio"]].to_numpy())
        model = fit_error_model(logs[:, 0], usable["std_error"].to_numpy(), logs[:, 1])
    significant = ((negatives["ci_lower"] > 1) | (negatives["ci_upper"] < 1)).mean()
    values = [null.mean, null.sd, null.expected_absolute_error, significant, *vars(model).values()]
    return sizes | dict(zip([*NULL, *MODEL], values, strict=True)) | {"status": "ok"}


def calibrated_table(run: Run, _: None) -> pd.DataFrame:
    """A row for each ratio of an analysis that the controls went through."""
    estimates, nulls = run.table("estimates"), run.table("empirical_null")
    wanted = estimates[estimates["measure"].map(is_ratio) & estimates["analysis"].isin(nulls["analysis"])]
    joined = wanted.merge(nulls, "left", KEYS, suffixes=("", "_of_null"))
    found = pd.DataFrame(
        map(_calibrate, joined.to_dict("records")), columns=["p_value", *CALIBRATED, "status"]
    )
    kept = [*ANALYSIS, *MEASURE, *INTERVAL]
    return pd.concat([joined[kept], found], axis=1)


def _calibrate(row: Row) -> Row:
    if row["status"] != "ok":
        return {"status": row["status"]}
    estimate = float(np.log(row["estimate"])), row["std_error"]
    uncalibrated = {"p_value": ErrorModel(0.0, 0.0).p_value(*estimate)}
    if pd.isna(status := row["status_of_null"]):
        status = f"not run: no control has this {row['measure'].replace('_', ' ')}"
    if status != "ok":
        return uncalibrated | {"status": status}
    controls = int(row["negative_controls"])
    try:
        points = np.exp(ErrorModel(*(row[name] for name in MODEL)).calibrate(*estimate, controls))
    except NotEstimable as reason:
        return uncalibrated | {"status": str(reason)}
    p_value = ErrorModel(row["null_mean"], row["null_sd"]).p_value(*estimate, controls)
    return uncalibrated | dict(zip(CALIBRATED, [*points, p_value], strict=True)) | {"status": "ok"}


TABLES = (
    Table(
        "controls",
        "The estimate for each negative control outcome, and for each positive control made from it.",
        keys=("analysis", "control", "true_ratio", *MEASURE),
        columns=(derived(*ESTIMATE, blind=True), private(*COUNTS, *VARYING, "k", blind=True)),
        per_comparison=control_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:controls"),
    ),
    Table(
        "empirical_null",
        "The distribution of systematic error that the controls show for each analysis.",
        keys=("analysis", *MEASURE),
        columns=(
            plain("negative_controls", "positive_controls", "status", blind=True),
            figures(*NULL, *MODEL, blind=True),
        ),
        per_study=null_table,
    ),
    Table(
        "calibrated",
        "Each ratio, with its interval and p-value before and after calibration by the controls.",
        keys=("analysis", *MEASURE),
        columns=(figures("p_value", "calibrated_p_value"), derived(*INTERVAL, *CALIBRATED[:3], "status")),
        per_study=calibrated_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:from_estimates"),
    ),
)
