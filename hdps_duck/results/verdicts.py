"""What stands beside each estimate: its diagnostics, or the fact that it is withheld."""

import pandas as pd

from hdps_duck.diagnostics.blinding import without_effects

KEYS = ["target", "comparator", "outcome", "analysis"]
WITHHELD = "withheld: the run was blind"


def with_diagnostics(estimates: pd.DataFrame, diagnostics: pd.DataFrame) -> pd.DataFrame:
    """Add a column `check_NAME` for each limit, holding pass, fail or not run."""
    verdicts = diagnostics.pivot(index=KEYS, columns="check", values="result")[diagnostics["check"].unique()]
    verdicts = verdicts.add_prefix("check_")
    return estimates.join(verdicts, on=KEYS).fillna(dict.fromkeys(verdicts.columns, "not run"))


def blinded(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables without any effect. The status goes too, since it may say which arm had no events."""
    kept = without_effects(tables)
    return kept | {"estimates": kept["estimates"].assign(status=WITHHELD)}
