"""Masking estimates, events and curves."""

import re

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.counts import close_to_a_larger, coarse, mask, rounded, small
from hdps_duck.report.disclosure.populations import ANALYSIS, SAMPLE, SIDES, lookup
from hdps_duck.report.disclosure.rules import Risks
from hdps_duck.study.study import CRUDE

ESTIMATE = ("estimate", "ci_lower", "ci_upper", "std_error")


def mask_estimates(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    near = risks.flagged(table, "near")
    blurred = near.copy()
    for side in SIDES:
        few = risks.flagged(table, f"few_{side}")
        mask(table, few | near, f"events_{side}")
        mask(table, near, f"n_{side}")
        blurred |= few
    for column in ESTIMATE:
        table[column] = table[column].mask(blurred, coarse(table[column]))
    of_counts = (table["measure"] != "hazard_ratio") & table["horizon_days"].isna()
    hidden = risks.flagged(table, "sparse") | _few_by_horizon(table, risks)
    hidden = (hidden | risks.flagged(table, "subtractable") & of_counts) & table["estimate"].notna()
    mask(table, hidden, *ESTIMATE)
    status = table["status"].map(lambda text: _without_counts(text, risks.limit))
    return table.assign(status=status.mask(hidden, "masked: it would give a small count back"))


def _without_counts(text: str, limit: int) -> str:
    def replacement(found: re.Match[str]) -> str:
        return "few" if 0 < int(found[0].replace(",", "")) < limit else found[0]

    return re.sub(r"(?<![\w.,])\d[\d,]*(?= (?:\w+ )?(?:patient|event))", replacement, text)


def _few_by_horizon(table: pd.DataFrame, risks: Risks) -> Bools:
    """Few events came by the horizon or, where risks are plain ratios of counts, before the next one."""
    counts, key = risks.tables.get("horizon_events", pd.DataFrame()), [*ANALYSIS, "horizon_days"]
    if counts.empty:
        return table["horizon_days"].notna().to_numpy()
    totals = lookup(counts, risks.populations, ["events_target", "events_comparator", "reduced"])
    unweighted = ((counts["analysis"] == CRUDE) | totals["reduced"]).to_numpy(bool)
    few = np.zeros(len(counts), bool)
    for side in SIDES:
        events = counts[f"events_{side}"]
        close = small(totals[f"events_{side}"] - events, risks.limit)
        few |= small(events, risks.limit) | unweighted & (
            close | close_to_a_larger(events, counts[ANALYSIS], risks.limit)
        )
        plain = risks.flagged(counts, f"plain_{side}")
        few |= _close_to_a_part(counts, events, plain, ["horizon_days"], risks.limit)
    found = table[key].merge(counts[key].assign(few=few), how="left")["few"].ne(False)
    return found.to_numpy() & table["horizon_days"].notna().to_numpy()


def _close_to_a_part(
    table: pd.DataFrame, events: pd.Series, plain: Bools, key: list[str], limit: int
) -> Bools:
    """Crude rows with a few more events than an analysis that only drops patients, whose own rows stay."""
    groups, is_crude = [table[name] for name in (*SAMPLE, *key)], table["analysis"] == CRUDE
    crude = events.where(is_crude).groupby(groups).transform("max")
    close = pd.Series(plain & small(crude - events, limit), table.index)
    return (is_crude & close.groupby(groups).transform("any")).to_numpy()


def mask_incidence(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    own = np.where(table["arm"] == table["target"], *(risks.flagged(table, f"few_{side}") for side in SIDES))
    near = risks.flagged(table, "near")
    mask(table, own | near, "events", "rate_per_1000_years", "mean", "sd")
    mask(table, near, "patients", "person_years", "follow_up_q1", "follow_up_median", "follow_up_q3")
    return table


def mask_curves(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Keep the days between which a curve steps by enough events, and round the patients at risk."""
    table = table[
        ~risks.flagged(table, "sparse") & ~risks.flagged(table, "near") & (table["at_risk"] >= risks.limit)
    ]
    totals = lookup(table, risks.populations, ["events_target", "events_comparator"]).to_numpy(float)
    plain = np.where(
        table["arm"] == table["target"], *(risks.flagged(table, f"plain_{side}") for side in SIDES)
    )
    close = _close_to_a_part(table, table["events"], plain, ["arm", "day"], risks.limit)
    horizons = risks.tables.get("horizon_events", pd.DataFrame(columns=ANALYSIS))
    stated = dict(iter(horizons.groupby(ANALYSIS)))
    events, kept = table["events"].to_numpy(float), np.zeros(len(table), bool)
    for (*analysis, arm), rows in table.groupby([*ANALYSIS, "arm"], sort=False).indices.items():
        side = int(arm != analysis[0])
        shown = [0, totals[rows[0], side]]
        if (at_horizons := stated.get(tuple(analysis))) is not None:
            shown += at_horizons[f"events_{SIDES[side]}"].tolist()
        for row in rows[~close[rows]]:
            kept[row] = (
                not any(0 < abs(events[row] - other) < risks.limit for other in shown) or not events[row]
            )
            shown += [events[row]] * int(kept[row])
    mask(table := table.copy(), ~kept, "risk", "ci_lower", "ci_upper")
    table = table.round(dict.fromkeys(["risk", "ci_lower", "ci_upper"], 5))
    return table.assign(at_risk=rounded(table["at_risk"], risks.limit))
