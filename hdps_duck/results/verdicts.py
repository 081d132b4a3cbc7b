"""What stands beside each estimate: its diagnostics, or the fact that it is withheld."""

import numpy as np
import pandas as pd

KEYS = ["target", "comparator", "outcome", "analysis"]
WITHHELD = "withheld: the run was blind"


def with_diagnostics(estimates: pd.DataFrame, diagnostics: pd.DataFrame) -> pd.DataFrame:
    """Add a column `check_NAME` for each limit, holding pass, fail or not run."""
    verdicts = diagnostics.pivot(index=KEYS, columns="check", values="result")[diagnostics["check"].unique()]
    verdicts = verdicts.add_prefix("check_")
    return estimates.join(verdicts, on=KEYS).fillna(dict.fromkeys(verdicts.columns, "not run"))


def blinded(estimates: pd.DataFrame) -> pd.DataFrame:
    """Without the estimates, the events by arm, or a status that says which arm had no events."""
    numbers = dict.fromkeys(["estimate", "ci_lower", "ci_upper", "std_error"], np.nan)
    events = dict.fromkeys(["events_target", "events_comparator"], pd.Series(dtype="Int64"))
    return estimates.assign(**numbers, **events, status=WITHHELD)
