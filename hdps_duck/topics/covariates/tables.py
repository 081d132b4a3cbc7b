"""The ranked candidates of the primary analysis, and the wide matrix of those that were selected."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.covariates.selection import rank
from hdps_duck.disclosure.blinding import without_stand_ins_for_an_arm
from hdps_duck.names import safe_names
from hdps_duck.pipeline.analysis import NO_COVARIATES
from hdps_duck.pipeline.study import Run
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.tables import CANDIDATE, FittedSample, PatientTable, Table, counts, derived, plain, private


def covariate_table(fitted: FittedSample) -> pd.DataFrame:
    """The ranking, with each selected covariate's name in the wide matrix."""
    ranking, selected = fitted.once(_ranking), _selected(fitted)
    for fit in fitted.fits:
        if fit.role == "primary":  # a lasso or ctmle may leave some of the selected ones out
            ranking = ranking.assign(in_model=ranking.index.isin(fit.covariates.index) & bool(fit.propensity))
    return ranking.assign(column=pd.Series(column_names(fitted.sample, selected), selected.index, object))


def _ranking(fitted: FittedSample) -> pd.DataFrame:
    return rank(fitted.sample, fitted.study.analysis)


def _selected(fitted: FittedSample) -> pd.DataFrame:
    ranking = fitted.once(_ranking)
    return ranking[ranking["selected"]] if len(ranking) else NO_COVARIATES


def matrix_table(fitted: FittedSample) -> pa.Table:
    return wide_matrix(fitted.sample, _selected(fitted), blind=fitted.blind)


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
    columns = leading | dict(zip(renamed.values(), _in_arrow(sample.predefined), strict=True))
    flags = dict(zip(empirical, _flag_columns(sample, covariates), strict=True))
    table = pa.table(columns | flags)
    # Parquet writes a flag in half the time when it is told that none is null.
    fields = [field.with_nullable(field.name not in flags) for field in table.schema]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


@remembered
def _in_arrow(predefined: pd.DataFrame) -> list[pa.Array]:
    return [pa.array(values) for _, values in predefined.items()]


def _flag_columns(sample: Sample, covariates: pd.DataFrame) -> Iterable[pa.Array]:
    """A boolean column for each covariate, which Arrow holds in one bit for each patient."""
    if covariates.empty:
        return
    flags = sample.candidates.flags(covariates)
    for rows in np.split(flags.indices, flags.indptr[1:-1]):
        column = np.zeros(len(sample), bool)
        column[rows] = True
        bits = pa.py_buffer(np.packbits(column, bitorder="little"))
        yield pa.Array.from_buffers(pa.bool_(), len(sample), [None, bits])


def unmapped_table(run: Run, _: None) -> pd.DataFrame | None:
    return run.warehouse.unmapped() if run.study.omop else None


TABLES = (
    Table(
        "covariates",
        "Every candidate of the primary analysis, with the terms of its Bross score.",
        keys=CANDIDATE,
        columns=(
            plain("label", "chapter", blind=True),
            counts("patients_target", "patients_comparator", blind=True),
            derived("rank", "order", "patients", "pc1", "pc0", "rr_ce", "rr_cd", "bias", blind=True),
            derived("abs_log_bias", "instrument_like", "selected", "in_model", blind=True),
            private("events", "column", blind=True),
        ),
        per_sample=covariate_table,
        in_selection=True,
        derive=on_first_use("hdps_duck.disclosure.covariates:ranking"),
        masked_by_comparison=True,
        withhold=without_stand_ins_for_an_arm,
    ),
    Table(
        "unmapped",
        "On an OMOP CDM, the share of each dimension's records that have no standard concept.",
        keys=("arm", "dimension"),
        columns=(counts("records", "unmapped", blind=True), derived("share", blind=True)),
        per_study=unmapped_table,
        in_selection=True,
        derive=on_first_use("hdps_duck.disclosure.patients:unmapped"),
    ),
    PatientTable("matrix", matrix_table, blind=True, in_selection=True),
)
