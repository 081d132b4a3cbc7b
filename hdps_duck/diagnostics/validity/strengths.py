"""The `confounder_strengths` table: the measured covariates, as a yardstick for an unmeasured one."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.diagnostics.validity.hidden_bias import bross_bias
from hdps_duck.sample import Sample
from hdps_duck.scores.design import covariate_names, encode

COUNTS = ["patients_target", "patients_comparator", "events"]


def strength_table(sample: Sample, selected: pd.DataFrame, cases: Bools) -> pd.DataFrame:
    """The crude association of each predefined and selected covariate with treatment and with the outcome.

    A covariate with an empty cell has no ratio, and is left out.
    """
    table = _predefined(sample, cases).assign(kind="predefined")
    if len(selected):
        empirical = selected[["dimension", "code", *COUNTS]].assign(
            covariate=covariate_names(selected), kind="empirical"
        )
        table = pd.concat([table, empirical] if len(table) else [empirical], ignore_index=True)
    table = table.reindex(columns=["kind", "covariate", "dimension", "code", *COUNTS])
    target, comparator, events = table[COUNTS].to_numpy(float).T
    treated, patients, everyone = sample.treated.sum(), target + comparator, len(sample)
    other_events = cases.sum() - events
    by_arm = [target, comparator, treated - target, everyone - treated - comparator]
    by_outcome = [events, patients - events, other_events, everyone - patients - other_events]
    with np.errstate(all="ignore"):
        pc1, pc0 = target / treated, comparator / (everyone - treated)
        rr_cd = (events / patients) / (other_events / (everyone - patients))
        table = table.drop(columns=COUNTS).assign(
            rr_ce=pc1 / pc0, rr_cd=rr_cd, bias=bross_bias(pc1, pc0, rr_cd)
        )
    table["smallest_cell"] = np.min([*by_arm, *by_outcome], axis=0).astype(np.int64)
    return table[table["smallest_cell"] > 0]


def _predefined(sample: Sample, cases: Bools) -> pd.DataFrame:
    """Each level of a category, and each number split at its median."""
    columns, names = encode(sample.predefined, every_level=True)
    rows = []
    for name, values in zip(names, columns.T, strict=True):
        has = values == 1
        if not (has | (values == 0)).all():
            middle = np.median(values)
            has, sign = (values > middle, ">") if middle < values.max() else (values == middle, "=")
            name = f"{name} {sign} {middle:g}"
        rows.append(
            (name, *(np.count_nonzero(has & group) for group in (sample.treated, ~sample.treated, cases)))
        )
    return pd.DataFrame(rows, columns=["covariate", *COUNTS])
