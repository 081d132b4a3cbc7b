"""Control outcomes through the study's analyses, and what they say of its estimates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hdps_duck.diagnostics.validity.calibration_tables import calibration_tables
from hdps_duck.diagnostics.validity.injection import inject, target_risks
from hdps_duck.effects.estimate import unanswered
from hdps_duck.effects.intervals import is_ratio
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.pipeline.analysis import analyse, planned_analyses
from hdps_duck.pipeline.primary import BUILT_IN, primary_fit, rerun_estimates
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.scores.design import build_design
from hdps_duck.study.controls import NegativeControls
from hdps_duck.study.study import Study
from hdps_duck.warehouse.build import Warehouse
from hdps_duck.warehouse.in_memory import resample

INJECTED = ("hazard_ratio", "risk_ratio")  # without a horizon, these are what injection multiplies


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
