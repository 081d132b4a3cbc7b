"""The fitted propensity models: their coefficients, their tuning, and each patient's score."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.registry import on_first_use
from hdps_duck.sample import RISK_SCORE
from hdps_duck.tables import (
    FittedSample,
    PatientTable,
    Table,
    derived,
    figures,
    plain,
)


def coefficient_table(fitted: FittedSample) -> pd.DataFrame:
    rows = [
        (fit.name, term, coefficient, term in fit.propensity.collinear)
        for fit in fitted.fits
        if fit.propensity
        for term, coefficient in (
            *fit.propensity.coefficients.items(),
            *dict.fromkeys(fit.propensity.collinear, np.nan).items(),
        )
    ]
    return pd.DataFrame(rows, columns=["analysis", "term", "coefficient", "collinear"])


def tuning_table(fitted: FittedSample) -> pd.DataFrame:
    rows = [
        (fit.name, *item) for fit in fitted.fits if fit.propensity for item in fit.propensity.choices.items()
    ]
    return pd.DataFrame(rows, columns=["analysis", "parameter", "value"])


def score_table(fitted: FittedSample) -> pa.Table | None:
    """A row for each analysis that has a score, and each patient. A weight of 0 means left out."""
    sample = fitted.sample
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
        for fit in fitted.fits
        if (used := fit.adjustment)
    ]
    return pa.concat_tables(parts) if parts else None


TABLES = (
    Table(
        "coefficients",
        "The coefficients of each propensity model, and the columns that were dropped as collinear.",
        keys=("analysis", "term"),
        columns=(plain("collinear", blind=True), derived("coefficient", blind=True)),
        per_sample=coefficient_table,
        derive=on_first_use("hdps_duck.disclosure.covariates:coefficients"),
        masked_by_comparison=True,
    ),
    Table(
        "tuning",
        "What the data chose for each model, such as a penalty or the knots of a spline.",
        keys=("analysis", "parameter"),
        columns=(figures("value", blind=True),),
        per_sample=tuning_table,
    ),
    PatientTable("scores", score_table, blind=True, for_designs=True),
)
