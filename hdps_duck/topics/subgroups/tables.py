"""The `subgroups` table: the primary analysis, repeated whole within each level of some columns."""

from collections.abc import Sequence

import pandas as pd

from hdps_duck.covariates.in_memory import resample
from hdps_duck.fit import Fit
from hdps_duck.numerics.design import MISSING
from hdps_duck.numerics.intervals import interaction_p_value
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.pipeline.bootstrap import bootstrapped
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study
from hdps_duck.topics.balance.tables import balance_verdict, judge_balance
from hdps_duck.topics.estimates.tables import primary_fit, rerun_estimates


def subgroup_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    columns = dict.fromkeys(study.cohort.subgroups)
    parts = [_by_level(sample, column, primary_fit(fits), study) for column in columns]
    return {"subgroups": pd.concat(parts, ignore_index=True)} if parts else {}


def _by_level(sample: Sample, column: str, primary: Fit, study: Study) -> pd.DataFrame:
    codes, levels = pd.factorize(sample.patients[column], sort=True, use_na_sentinel=False)
    parts, effects = [], []
    for code, level in enumerate(MISSING if pd.isna(level) else str(level) for level in levels):
        with stage("Subgroups", f"{sample.target}, {sample.outcome.name}, {column} {level}"):
            part = resample(sample, codes == code)
            fit = bootstrapped(part, analyse(part, primary.name, primary.settings))
        splines = ", ".join(fit.propensity.knots) if fit.propensity else ""
        table = rerun_estimates(part, [fit]).assign(splines=splines, **_balance(part, fit, study))
        table.insert(1, "subgroup", column)
        table.insert(2, "level", level)
        table.insert(3, "patients", len(part))
        parts.append(table)
        effects.append(fit.effects)
    p_values = [interaction_p_value(effect.counterparts(effects)) for level in effects for effect in level]
    return pd.concat(parts).assign(p_interaction=p_values)


def _balance(sample: Sample, fit: Fit, study: Study) -> dict[str, float | str]:
    """The largest difference among the covariates of the subgroup's own model, and its balance check."""
    if not fit.adjustment:
        return {"largest_smd": float("nan"), "check_balance": "not run"}
    balance, tests = judge_balance(sample, [fit], study)
    return {
        "largest_smd": balance.loc[balance["in_model"], "smd"].abs().max(),
        "check_balance": balance_verdict(tests, fit.name),
    }
