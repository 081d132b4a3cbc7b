"""The stored results, from which the page's tables are made."""

from pathlib import Path

import pandas as pd

from hdps_duck.simulation.plasmode.replicates import performance
from validation.plan import STUDIES

FOLDER = Path(__file__).with_name("results")


def store(study: str, replicates: pd.DataFrame) -> None:
    """Replace the rows that ran again, and drop methods that are no longer planned.

    Coverage keeps its summary. The others keep each replicate's risk ratio, since they pair methods.
    """
    methods = STUDIES[study][1]
    if study != "coverage":
        key = ["analysis", "case", "replicate"]
        table = replicates[replicates["measure"] == "risk_ratio"].drop(columns=["outcome", "horizon_days"])
    else:
        key = ["analysis", "outcome", "measure"]
        table = performance(replicates, key)
    table = pd.concat([load(study), table]).drop_duplicates(key, keep="last")
    table = pd.concat([table[table["analysis"] == name] for name in methods])
    FOLDER.mkdir(exist_ok=True)
    table.to_csv(FOLDER / f"{study}.csv", index=False, float_format="%.5g", lineterminator="\n")


def load(study: str) -> pd.DataFrame:
    path = FOLDER / f"{study}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame()


def finished(study: str, case: str) -> set[tuple[str, int]]:
    """The stored pairs of method and replicate. A summary counts only if it has all that are planned."""
    stored, methods = load(study), STUDIES[study][1]
    if "replicate" in stored:
        return {(row.analysis, row.replicate) for row in stored[stored["case"] == case].itertuples()}
    return {
        (row.analysis, number + 1)
        for row in stored.itertuples()
        if row.replicates + row.failed == methods[row.analysis].replicates
        for number in range(methods[row.analysis].replicates)
    }
