"""Rates, the reasons why follow-up ended and censoring weights, as the rounded counts give them."""

import numpy as np
import pandas as pd

from hdps_duck.disclosure.outcomes import person_years, status_shown, unweighted_arms
from hdps_duck.disclosure.rounding import Masking, floats, look_up
from hdps_duck.formats import significant
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import Z95
from hdps_duck.study.study import CRUDE
from hdps_duck.tables import ANALYSIS, INTERVAL


def endings(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A reason that is masked in both arms has no row, since a row would say that somebody had it."""
    arms = [exact[key] for key in (*ANALYSIS, "arm")]
    size = masking.count(exact["patients"].groupby(arms).transform("sum"))
    shown["share"] = shown["patients"] / size
    is_shown = (
        shown["patients"].notna().groupby([exact[key] for key in (*ANALYSIS, "reason")]).transform("any")
    )
    return shown[is_shown]


def censoring_weights(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The greatest weight stays empty, since it is one patient's. So may a percentile."""
    for column, beyond in {"median": 0.5, "mean": 1, "p99": 0.01}.items():
        few = masking.is_few(beyond * shown["patients"].fillna(0)) | masking.has_tiny_model(exact)
        shown[column] = np.where(few, np.nan, significant(exact[column], 2))
    return shown


def rates(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The rate of an arm whose patients all count once is its rounded events over its rounded person-years.

    The ratio and the difference then follow the rates that are shown, and are `approximate`.
    """
    shown["person_years"] = person_years(exact, masking)
    rate, events = floats(exact["estimate"]), floats(exact["events"])
    is_target = (exact["arm"] == exact["target"]).to_numpy()
    is_counted = (
        np.where(is_target, *unweighted_arms(exact, masking)) | (exact["analysis"] == CRUDE).to_numpy()
    )
    is_counted |= np.isclose(rate, 1000 * events / floats(exact["person_years"]), rtol=1e-7)
    arms = exact[ANALYSIS].assign(
        arm=exact["arm"],
        rate=rate,
        moved=np.where(is_counted, 1000 * floats(shown["events"]) / floats(shown["person_years"]), rate),
        variance=np.square(floats(exact["std_error"])),  # of the log of the rate
        widening=np.where(is_counted, events / floats(shown["events"]), 1),
        is_counted=is_counted,
    )
    target, comparator = (
        look_up(exact.assign(arm=exact[side]), arms, [*ANALYSIS, "arm"]) for side in ("target", "comparator")
    )
    is_arm, is_difference = (exact["measure"] == measure for measure in ("rate", "rate_difference"))
    points = np.select(
        [is_arm.to_numpy()[:, None], is_difference.to_numpy()[:, None]],
        [
            _around(floats(arms["moved"]), np.sqrt(floats(arms["variance"] * arms["widening"]))),
            _difference(exact, target, comparator),
        ],
        _ratio(exact, target, comparator),
    )
    hidden = np.where(
        is_arm,
        masking.is_few(events, floats(exact["patients"])),
        masking.has_masked_count(masking.sizes(exact)),
    )
    points[hidden] = np.nan
    shown[INTERVAL] = significant(significant(points.ravel(), 10), 3).reshape(points.shape)
    moved = np.where(is_arm, is_counted, target["is_counted"].eq(True) | comparator["is_counted"].eq(True))
    statuses = [status_shown(*row, masking) for row in zip(exact["status"], hidden, strict=True)]
    return shown.assign(approximate=moved & ~np.isnan(points[:, 0]), status=statuses)


def _around(value: Floats, log_error: Floats) -> Floats:
    return value[:, None] * np.exp(log_error[:, None] * [0, -Z95, Z95])


def _ratio(exact: pd.DataFrame, target: pd.DataFrame, comparator: pd.DataFrame) -> Floats:
    before = floats(target["variance"] + comparator["variance"])
    after = floats(sum(arm["variance"] * arm["widening"] for arm in (target, comparator)))
    return _around(
        floats(target["moved"] / comparator["moved"]), floats(exact["std_error"]) * np.sqrt(after / before)
    )


def _difference(exact: pd.DataFrame, target: pd.DataFrame, comparator: pd.DataFrame) -> Floats:
    before = floats(sum(arm["variance"] * arm["rate"] ** 2 for arm in (target, comparator)))
    after = floats(sum(arm["variance"] * arm["widening"] * arm["moved"] ** 2 for arm in (target, comparator)))
    error = floats(exact["std_error"]) * np.sqrt(after / before)
    return floats(target["moved"] - comparator["moved"])[:, None] + error[:, None] * [0, -Z95, Z95]
