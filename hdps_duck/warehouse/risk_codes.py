"""What a disease risk score reads of a built cohort, besides its sample."""

import pandas as pd
import pyarrow as pa

from hdps_duck.arrays import Ints
from hdps_duck.sample import Sample
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.warehouse.warehouse import Warehouse

_MODELS = ("hdps_risk_entries", "hdps_risk_cells", "hdps_risk_ranking")


def entries(warehouse: Warehouse) -> pd.DataFrame:
    """entry_key, index_date and arm, by patient_id."""
    return warehouse.table("hdps_cohort").set_index("patient_id").sort_values("entry_key")


def rank_codes(
    warehouse: Warehouse, sample: Sample, folds: Ints, settings: RiskScoreSettings
) -> pd.DataFrame:
    """The ranking in everybody (`left_out` 0), and the codes that are selected without each fold."""
    keys = entries(warehouse).loc[sample.patients["patient_id"], "entry_key"].to_numpy()
    runner, limits = warehouse.runner, {"top_codes": settings.top_codes, "k": settings.k}
    with runner.engine.lend("hdps_risk_folds", pa.table({"entry_key": keys, "fold": folds})) as lent:
        given = {"risk_folds": lent, "risk_outcome": sample.outcome.name, "risk_score": limits}
        return runner.query("risk_ranking", _MODELS, **given).to_pandas().drop(columns="outcome")


def comparator_codes(warehouse: Warehouse) -> pd.DataFrame:
    """The label and the comparator's patients, by dimension and code."""
    return warehouse.runner.query("comparator_codes").to_pandas().set_index(["dimension", "code"])
