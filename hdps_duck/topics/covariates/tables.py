"""The patient-level tables of a sample: its wide matrix, and its scores and weights."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.fit import Fit
from hdps_duck.names import safe_names
from hdps_duck.sample import RISK_SCORE, Sample


def column_names(sample: Sample, covariates: pd.DataFrame) -> list[str]:
    """What the wide matrix calls each covariate, such as `dx_250_once`."""
    keys = zip(covariates["dimension"], covariates["code"], covariates["level"], strict=True)
    return safe_names(("_".join(key) for key in keys), taken=map(str, sample.predefined.columns))


def wide_matrix(sample: Sample, covariates: pd.DataFrame, *, blind: bool = False) -> pa.Table:
    """A row for each patient: id, arm, outcome, predefined covariates, then a boolean for each covariate."""
    outcome = sample.outcome
    leading = {"patient_id": sample.patients["patient_id"], "treated": sample.treated}
    leading["risk_score"] = sample.patients.get(RISK_SCORE)
    if not blind:
        leading |= {"outcome": outcome.values, "time": outcome.time, "competing": outcome.competing}
    leading = {name: values for name, values in leading.items() if values is not None}
    empirical = column_names(sample, covariates)
    renamed = {name: f"{name}_predefined" if name in leading else name for name in sample.predefined}
    columns = leading | {renamed[name]: values for name, values in sample.predefined.items()}
    return pa.table(columns | dict(zip(empirical, _flag_columns(sample, covariates), strict=True)))


def _flag_columns(sample: Sample, covariates: pd.DataFrame) -> Iterable[pa.Array]:
    """One bit a cell."""
    if covariates.empty:
        return
    flags = sample.candidates.flags(covariates)
    for rows in np.split(flags.indices, flags.indptr[1:-1]):
        column = np.zeros(len(sample), bool)
        column[rows] = True
        bits = pa.py_buffer(np.packbits(column, bitorder="little"))
        yield pa.Array.from_buffers(pa.bool_(), len(sample), [None, bits])


def scores(sample: Sample, fits: Sequence[Fit]) -> pa.Table | None:
    """A row for each analysis that has a score, and each patient. A weight of 0 means left out."""
    ids, nothing = pa.array(sample.patients["patient_id"]), pa.nulls(len(sample), pa.int64())
    parts = [
        pa.table(
            {
                "analysis": pa.DictionaryArray.from_arrays(np.zeros(len(sample), np.int8), [fit.name]),
                "patient_id": ids,
                "treated": sample.treated,
                "score": fit.propensity.score if fit.propensity else sample.patients[RISK_SCORE].to_numpy(),
                "weight": used.weights,
                "matched_set": nothing if used.matched_sets is None else used.matched_sets.astype(np.int64),
                "stratum": nothing if used.strata is None else used.strata.astype(np.int64),
            }
        )
        for fit in fits
        if (used := fit.adjustment)
    ]
    return pa.concat_tables(parts) if parts else None
