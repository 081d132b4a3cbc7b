"""An outcome or analysis that drops a masked number of an arm's patients is described as if it kept them.

Otherwise each count that rounded differently would name a trait of those few, and could count them.
"""

import numpy as np
import pandas as pd

from hdps_duck.disclosure.rounding import (
    SIDES,
    Masking,
    floats,
    look_up,
)
from hdps_duck.study.study import CRUDE
from hdps_duck.tables import ANALYSIS, SAMPLE

CODE = ["dimension", "code", "min_count"]


def described_by(table: pd.DataFrame, side: str, masking: Masking) -> pd.DataFrame:
    """For each row, the keys of the analysis whose patients stand for those of one of its arms."""
    crude = masking["estimates"][masking["estimates"]["analysis"] == CRUDE]
    widest = look_up(table, crude.sort_values(f"n_{side}", ascending=False, kind="stable"), ["target"])
    keys = table.reindex(columns=ANALYSIS).astype(object)
    for wider in (keys.assign(analysis=CRUDE), widest[ANALYSIS]):
        dropped = masking.sizes(wider)[f"n_{side}"] - masking.sizes(keys)[f"n_{side}"]
        keys = keys.mask(dropped < masking.least_shown, wider, axis=0)
    return keys


def as_if_none_dropped(masking: Masking) -> dict[str, pd.DataFrame]:
    """The tables that change, with the counts and unweighted means of the patients who stand for each arm."""
    balance, ranking = masking["balance"].copy(), masking["covariates"].copy()
    # A level of a code may have another name under another outcome.
    names = balance[["covariate", "level"]].mask(balance["kind"] == "empirical", axis=0).join(balance[CODE])
    whole, sizes = balance.assign(**names), masking.sizes(balance)
    measured = (balance["kind"] == "measurement").to_numpy()
    candidates = masking.as_in_balance(ranking[SAMPLE + CODE]) if len(ranking) else ranking
    for side in SIDES:
        count, mean, sd = (f"{name}_{side}" for name in ("patients", "mean", "sd"))
        found = look_up(described_by(balance, side, masking).join(names), whole, [*ANALYSIS, *names])
        size, own = floats(sizes[f"n_{side}"]), floats(balance[count])
        patients = np.minimum(np.where(found[count].isna(), own, floats(found[count])), size)
        unweighted = ~measured & np.isclose(floats(balance[mean]) * size, own, rtol=0, atol=1e-6)
        balance[count] = patients.astype(np.int64)
        balance[mean] = balance[mean].mask(unweighted, patients / size)
        rows = measured & (balance["analysis"] == CRUDE).to_numpy()
        balance.loc[rows, [mean, sd]] = found.loc[rows, [mean, sd]]
        if len(ranking):
            shown = look_up(candidates, balance[balance["analysis"] == CRUDE], SAMPLE + CODE)
            ranking[count] = shown[count].fillna(ranking[count]).astype(np.int64)
    changed = {"balance": balance, "covariates": ranking}
    return {name: table for name, table in changed.items() if name in masking.tables}
