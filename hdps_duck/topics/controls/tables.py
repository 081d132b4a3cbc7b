"""Control outcomes through the study's analyses, and what they say of its estimates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import build_design
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.methods.effects import unanswered
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.pipeline.analysis import analyse, planned_analyses
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.study.run_settings import Limits
from hdps_duck.study.study import Study
from hdps_duck.study.validity import NegativeControls
from hdps_duck.topics.checks.tables import judge
from hdps_duck.topics.controls.positive_controls import inject, target_risks
from hdps_duck.topics.controls.systematic_error import ErrorModel, fit_error_model, fit_null
from hdps_duck.topics.estimates.tables import BUILT_IN, primary_fit, rerun_estimates
from hdps_duck.warehouse.samples import Warehouse

INJECTED = ("hazard_ratio", "risk_ratio")  # without a horizon, these are what injection multiplies

DESIGN = ["target", "comparator", "analysis"]
KEYS = [*DESIGN, "measure", "horizon_days"]
NULL = ["null_mean", "null_sd", "ease", "share_significant"]
MODEL = ["mean_intercept", "sd_intercept", "mean_slope", "sd_slope"]  # in the order of ErrorModel's fields
CALIBRATED = ["calibrated_estimate", "calibrated_ci_lower", "calibrated_ci_upper", "calibrated_p_value"]
Row = dict[Any, Any]


def control_tables(
    tables: dict[str, pd.DataFrame], warehouse: Warehouse, study: Study
) -> dict[str, pd.DataFrame]:
    """`controls`, `empirical_null` and `calibrated`, and the given `diagnostics` with their `ease` rows."""
    if (settings := study.negative_controls) is None:
        return {}
    parts: list[pd.DataFrame] = []
    for target in warehouse.targets:
        for position, outcome in enumerate(settings.among(study.outcomes)):
            with stage("Negative controls", f"{target}, {outcome}"):
                random = np.random.default_rng([study.analysis.seed, position])
                parts += _control(warehouse.sample(target, outcome), study, settings, random)
    controls = pd.concat(parts, ignore_index=True)
    return {"controls": controls} | calibration_tables(
        controls, tables, settings.min_controls, study.diagnostics
    )


def _control(
    sample: Sample, study: Study, settings: NegativeControls, random: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """The rows of one negative control, then those of each positive control made from it."""
    fits: list[Fit] = []
    for name, analysis in planned_analyses(study, sample).items():
        if name in (*BUILT_IN, *settings.sensitivity):
            fits.append(analyse(sample, name, analysis, fits))
    yield _rows(sample, fits, 1.0)
    risks = None
    for ratio in sorted(set(settings.positive_controls)):
        try:
            if risks is None:
                design = build_design(sample, primary_fit(fits).covariates)
                risks = target_risks(sample.outcome, sample.treated, design)
            outcome = inject(sample.outcome, sample.treated, risks, ratio, random)
        except NotEstimable as reason:
            empty = [
                replace(fit, effects=unanswered(sample.outcome, fit.settings, str(reason))) for fit in fits
            ]
            yield _rows(sample, empty, ratio)
        else:
            positive = resample(sample, np.arange(len(sample)), outcome=outcome)
            yield _rows(positive, [analyse(positive, fit.name, fit.settings, fits) for fit in fits], ratio)


def _rows(sample: Sample, fits: list[Fit], true_ratio: float) -> pd.DataFrame:
    """Only ratios are kept, since differences in the risks of unlike outcomes share no scale."""
    table = rerun_estimates(sample, fits)
    known = table["measure"].map(is_ratio)
    if true_ratio > 1:
        known = table["measure"].isin(INJECTED) & table["horizon_days"].isna()
    keys = {"target": sample.target, "comparator": sample.comparator, "control": sample.outcome.name}
    table.insert(1, "true_ratio", true_ratio)
    return table[known].assign(**keys)[[*keys, *table.columns]]


def calibration_tables(
    controls: pd.DataFrame, tables: dict[str, pd.DataFrame], minimum: int, limits: Limits
) -> dict[str, pd.DataFrame]:
    groups = controls.groupby(KEYS, dropna=False, sort=False)
    nulls = pd.DataFrame(
        [dict(zip(KEYS, keys, strict=True)) | _null(rows, minimum) for keys, rows in groups],
        columns=[*KEYS, "negative_controls", "positive_controls", *NULL, *MODEL, "status"],
    ).astype({"horizon_days": float})
    return {
        "empirical_null": nulls,
        "calibrated": _calibrated(tables["estimates"], nulls),
        "diagnostics": pd.DataFrame(_with_ease(tables["diagnostics"], nulls, limits)),
    }


def _null(controls: pd.DataFrame, minimum: int) -> Row:
    """Intervals use the positive controls if there are enough, and otherwise assume the error is constant."""
    usable = controls[controls["status"] == "ok"]
    negatives, positives = usable[usable["true_ratio"] == 1], usable[usable["true_ratio"] > 1]
    if positives["control"].nunique() < minimum:
        positives = positives[:0]
    counts = {"negative_controls": len(negatives), "positive_controls": len(positives)}
    if len(negatives) < minimum:
        return counts | {
            "status": f"not run: {len(negatives)} controls have an estimate, and it takes {minimum}"
        }
    model = null = fit_null(np.log(negatives["estimate"].to_numpy()), negatives["std_error"].to_numpy())
    if len(positives):
        logs = np.log(usable[["estimate", "true_ratio"]].to_numpy())
        model = fit_error_model(logs[:, 0], usable["std_error"].to_numpy(), logs[:, 1])
    significant = ((negatives["ci_lower"] > 1) | (negatives["ci_upper"] < 1)).mean()
    values = [null.mean, null.sd, null.expected_absolute_error, significant, *vars(model).values()]
    return counts | dict(zip([*NULL, *MODEL], values, strict=True)) | {"status": "ok"}


def _calibrated(estimates: pd.DataFrame, nulls: pd.DataFrame) -> pd.DataFrame:
    """A row for each ratio of an analysis that the controls went through."""
    wanted = estimates[estimates["measure"].map(is_ratio) & estimates["analysis"].isin(nulls["analysis"])]
    joined = wanted.merge(nulls, "left", KEYS, suffixes=("", "_of_null"))
    found = pd.DataFrame(
        map(_calibrate, joined.to_dict("records")), columns=["p_value", *CALIBRATED, "status"]
    )
    kept = ["target", "comparator", "outcome", *KEYS[2:], "estimate", "ci_lower", "ci_upper"]
    return pd.concat([joined[kept], found], axis=1)


def _calibrate(row: Row) -> Row:
    if row["status"] != "ok":
        return {"status": row["status"]}
    estimate = float(np.log(row["estimate"])), row["std_error"]
    plain = {"p_value": ErrorModel(0.0, 0.0).p_value(*estimate)}
    if pd.isna(status := row["status_of_null"]):
        status = f"not run: no control has this {row['measure'].replace('_', ' ')}"
    if status != "ok":
        return plain | {"status": status}
    controls = int(row["negative_controls"])
    try:
        points = np.exp(ErrorModel(*(row[name] for name in MODEL)).calibrate(*estimate, controls))
    except NotEstimable as reason:
        return plain | {"status": str(reason)}
    p_value = ErrorModel(row["null_mean"], row["null_sd"]).p_value(*estimate, controls)
    return plain | dict(zip(CALIBRATED, [*points, p_value], strict=True)) | {"status": "ok"}


def _with_ease(diagnostics: pd.DataFrame, nulls: pd.DataFrame, limits: Limits) -> Iterator[Row]:
    """An analysis is judged by the measure that most of its controls have."""
    best = nulls.sort_values("negative_controls", ascending=False, kind="stable").drop_duplicates(DESIGN)
    ease = best.set_index(DESIGN)["ease"].to_dict()
    for row in diagnostics.to_dict("records"):
        value = ease.get(tuple(row[key] for key in DESIGN), np.nan)
        yield row | judge("ease", value, limits) if row["check"] == "ease" else row
