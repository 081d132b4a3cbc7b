"""The stored results, from which the page's tables are made."""

from pathlib import Path

import pandas as pd

from hdps_duck.simulation.performance import performance
from validation.plan import STUDIES

FOLDER = Path(__file__).with_name("results")


def store(study: str, replicates: pd.DataFrame) -> None:
    """Replace the rows of the methods that ran.

    The comparison keeps each replicate's risk ratio, since it pairs methods. Coverage keeps its summary.
    """
    if study == "comparison":
        table = replicates[replicates["measure"] == "risk_ratio"].drop(columns=["outcome", "horizon_days"])
    else:
        table = performance(replicates, ["analysis", "outcome", "measure"])
    if len(earlier := load(study)):
        table = pd.concat([earlier[~earlier["analysis"].isin(table["analysis"])], table])
    order = list(STUDIES[study][1])
    table = table.sort_values("analysis", key=lambda names: names.map(order.index), kind="stable")
    FOLDER.mkdir(exist_ok=True)
    table.to_csv(FOLDER / f"{study}.csv", index=False, float_format="%.5g", lineterminator="\n")


def load(study: str) -> pd.DataFrame:
    path = FOLDER / f"{study}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame()
