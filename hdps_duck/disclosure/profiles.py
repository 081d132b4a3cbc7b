"""The likelihood profiles that may leave. The slopes at the ends of an exact one are each arm's events."""

import numpy as np
import pandas as pd

from hdps_duck.disclosure.rounding import SIDES, Masking
from hdps_duck.formats import MASKED, significant
from hdps_duck.numerics.profiles import Profile, fitted_profile
from hdps_duck.tables import ANALYSIS, COUNTS


def profiles(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Each is fitted to its rounded estimate, error and events, so it tells no count that the page does not.

    One with a small count leaves as it is if the site says so. Otherwise a single row says that it is masked.
    """
    shown = shown.join(exact[["kind", *Profile._fields]])
    is_small = masking.has_masked_count(exact[COUNTS].astype(float))
    curves = shown[list(Profile._fields)].to_numpy(float, copy=True)
    for rows in exact.groupby(ANALYSIS, sort=False).indices.values():
        first = exact.iloc[rows[0]]
        is_small[rows] |= np.isnan(first["estimate"])
        if not is_small[rows[0]]:
            estimate, error = np.log(first["estimate"]).round(3), significant(first["std_error"], 3)[0]
            events = masking.nearest([first[f"events_{side}"] for side in SIDES])
            curves[rows] = np.column_stack(fitted_profile(estimate, error, *events))
    shown[list(Profile._fields)] = curves
    shown["kind"] = shown["kind"].where(is_small, "fitted")
    if masking.study.report.share_small_profiles:
        return shown
    shown.loc[is_small, ["log_hazard_ratio", *Profile._fields]] = np.nan
    shown.loc[is_small, "kind"] = MASKED
    return shown[~(is_small & exact.duplicated(ANALYSIS))]
