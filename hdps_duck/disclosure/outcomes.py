"""Estimates, rates and curves, as the rounded counts give them."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from hdps_duck.disclosure.dropped_patients import described_by
from hdps_duck.disclosure.rounding import (
    SIDES,
    Masking,
    as_in_a_paper,
    floats,
    look_up,
    moments,
    to_step,
    varying_in,
)
from hdps_duck.formats import MASKED, effect_decimals, significant
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.intervals import Z95, Effect, interaction_p_value, is_ratio
from hdps_duck.registry import METHODS
from hdps_duck.study.study import CRUDE, RISK
from hdps_duck.tables import ANALYSIS, COUNTS, INTERVAL, MEASURE, SAMPLE, VARYING

OF_COUNTS = re.compile(r"^ok$|\bevents?\b|does not vary")  # statuses that tell 0 from a few

# For each measure that counts can determine: an arm's risk on its scale, and the variance of that.
SCALES: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats, Floats], Floats]]] = {
    "risk_difference": (lambda risk: risk, lambda risk, size: risk * (1 - risk) / size),
    "risk_ratio": (np.log, lambda risk, size: (1 - risk) / (risk * size)),
    "odds_ratio": (lambda risk: np.log(risk / (1 - risk)), lambda risk, size: 1 / (size * risk * (1 - risk))),
}


def main_estimates(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The primary estimate is published, so it is never moved, and neither is an arm with the same counts.

    Only a horizon whose events are close to the last one's is moved, since the two could be subtracted.
    One exact table gives no small count back, since every count that it could be taken from is rounded.
    """
    key = [*SAMPLE, *MEASURE]
    primary, kept_exact = exact[exact["analysis"] == masking.answer].sort_values("horizon_days"), []
    for side in SIDES:
        own = [f"n_{side}", f"events_{side}"]
        events = pd.Series(masking.nearest(primary[own[1]]), primary.index)
        close = events.groupby([primary[name] for name in key[:-1]]).diff() <= masking.base
        found = look_up(exact, primary[~close], key)[own]
        kept_exact.append(
            np.isclose(found.astype(float), exact[own].astype(float), 0, equal_nan=True).all(axis=1)
        )
    return estimates(exact, shown, masking, np.array(kept_exact))


def estimates(
    exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking, kept_exact: Bools | bool = False
) -> pd.DataFrame:
    """Any table with a row for each estimate and its `COUNTS`.

    An estimate is rounded as the page prints it. Where it counts each patient of an arm once, it would still
    give that arm's events back, so it is first moved to what the rounded counts give, and is `approximate`.
    """
    counts = exact[COUNTS].astype(float)
    varying = np.fmin.reduce([*_outcome_varying(exact, masking), counts["n_target"], counts["n_comparator"]])
    hidden = (
        masking.has_masked_count(counts)
        | masking.is_few(varying) & (exact["measure"] == "mean_difference").to_numpy()
    )
    unweighted = unweighted_arms(exact, masking)
    is_crude = (exact["analysis"] == CRUDE).to_numpy() | _equals_its_counts(exact) & ~unweighted.any(axis=0)
    unweighted = unweighted & ~np.asarray(kept_exact) | is_crude
    points, error = exact[INTERVAL].to_numpy(float, na_value=np.nan), floats(exact["std_error"]).copy()
    moved = np.zeros(len(exact), bool)
    for measure, rows in exact.groupby("measure").indices.items():
        rows = rows[unweighted[:, rows].any(axis=0)]
        if measure in SCALES:
            points[rows], factor = _moved(
                str(measure), points[rows], counts.iloc[rows], unweighted[:, rows], masking
            )
            error[rows], moved[rows] = error[rows] * factor, True
        elif measure == "mean_difference":
            step = masking.step(error[rows] / np.sqrt(2 * masking.nearest(varying[rows])))
            value, lower, upper = points[rows].T
            outward = to_step(value, step), to_step(lower, step, np.floor), to_step(upper, step, np.ceil)
            points[rows] = np.column_stack(outward)
            error[rows], moved[rows] = (points[rows, 2] - points[rows, 1]) / (2 * Z95), True
    points[hidden], error[hidden] = np.nan, np.nan
    shown[INTERVAL] = [_as_printed(*row) for row in zip(exact["measure"], points, strict=True)]
    # What an analysis of so few patients could or could not do would tell how few they are.
    tiny = masking.is_few(np.minimum(counts["n_target"], counts["n_comparator"]))
    shown.loc[tiny, shown.filter(regex="^check_").columns] = MASKED
    for column in shown.columns.intersection(["k", "splines"]):
        shown[column] = shown[column].mask(tiny)
    texts = exact["status"].mask(tiny, "ok")
    return shown.assign(
        std_error=significant(significant(error, 10), 3),
        approximate=moved & ~np.isnan(points[:, 0]),
        status=[status_shown(*row, masking) for row in zip(texts, hidden, strict=True)],
    )


def _outcome_varying(rows: pd.DataFrame, masking: Masking) -> list[Floats]:
    """For each arm, the patients on whom the mean of a row's outcome rests."""
    stored = rows if VARYING[0] in rows else look_up(rows, masking["outcome_variation"], ANALYSIS)
    found = []
    for side, column in zip(SIDES, VARYING, strict=True):
        arm = look_up(rows.assign(arm=rows[side]), masking["incidence"], [*SAMPLE, "arm"])
        mean, sd, size = arm.reindex(columns=["mean", "sd", "patients"]).astype(float).to_numpy().T
        found.append(varying_in(stored.reindex(columns=VARYING)[column], mean, sd, size))
    return found


def unweighted_arms(exact: pd.DataFrame, masking: Masking) -> Bools:
    """For each arm and row, shape (2, rows), whether all the patients who are kept have the same weight."""
    settings = [masking.study.sensitivity.get(name, masking.study.analysis) for name in exact["analysis"]]
    methods = [
        METHODS["strata" if name == RISK else each.adjustment]
        for name, each in zip(exact["analysis"], settings, strict=True)
    ]
    by_row = [method.equal_weights(each) for method, each in zip(methods, settings, strict=True)]
    return np.array(by_row, bool).reshape(-1, 2).T


def _equals_its_counts(exact: pd.DataFrame) -> Bools:
    """Which estimates equal the crude ones of their counts, as in a subgroup where no covariate varies."""
    risks = [floats(exact[f"events_{side}"]) / floats(exact[f"n_{side}"]) for side in SIDES]
    equal = np.zeros(len(exact), bool)
    for measure, (scale, _) in SCALES.items():
        value = scale(risks[0]) - scale(risks[1])
        value = np.exp(value) if is_ratio(measure) else value
        equal |= (exact["measure"] == measure).to_numpy() & np.isclose(floats(exact["estimate"]), value, 1e-7)
    return equal


def _moved(
    measure: str, points: Floats, counts: pd.DataFrame, arms: Bools, masking: Masking
) -> tuple[Floats, Floats]:
    """The (rows, 3) estimates and limits once some arms' counts are rounded, and the change in width."""
    scale, variance = SCALES[measure]
    shift, before, after = np.zeros((3, len(points)))
    for side, sign, rounds in zip(SIDES, (1, -1), arms, strict=True):
        events, size = floats(counts[f"events_{side}"]), floats(counts[f"n_{side}"])
        new_events, new_size = (np.where(rounds, masking.nearest(each), each) for each in (events, size))
        shift += sign * (scale(new_events / new_size) - scale(events / size))
        before += variance(events / size, size)
        after += variance(new_events / new_size, new_size)
    factor, linear = np.sqrt(after / before), np.log(points) if is_ratio(measure) else points
    linear = (linear[:, 0] + shift)[:, None] + (linear - linear[:, :1]) * factor[:, None]
    return (np.exp(linear) if is_ratio(measure) else linear).round(12), factor


def _as_printed(measure: str, points: Floats) -> Floats:
    return points.round(effect_decimals(measure, *points)) + 0.0


def status_shown(text: str, hidden: bool, masking: Masking) -> str:
    def rounded(found: re.Match[str]) -> str:
        count = masking.count(int(found[0].replace(",", "")))[0]
        return "a few" if np.isnan(count) else f"about {count:,.0f}"

    if hidden and OF_COUNTS.search(text):
        return f"{MASKED}: it rests on fewer than {masking.least_shown} patients or events"
    return re.sub(r"(?<!needs )(?<![\w.,])\d[\d,]*(?= (?:patient|event))", rounded, text)


def subgroups(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Where a level has no exact estimate to show, the test of interaction is that of the estimates shown."""
    shown, key = estimates(exact, shown, masking), [*SAMPLE, "subgroup", "level"]
    for side in SIDES:
        widest = described_by(exact.assign(analysis=CRUDE), side, masking)["outcome"]
        size = look_up(exact.assign(outcome=widest), exact, key)[f"n_{side}"]
        close = (size - exact[f"n_{side}"]).between(0, masking.least_shown - 1) & shown[f"n_{side}"].notna()
        shown[f"n_{side}"] = np.where(close, masking.count(size), shown[f"n_{side}"])
    for _, levels in shown.groupby([*SAMPLE, "subgroup", *MEASURE], dropna=False):
        if levels["estimate"].isna().any() or levels["approximate"].any():
            rows = levels[["measure", *INTERVAL, "std_error"]].dropna().to_numpy()
            p_value = interaction_p_value([Effect(*row) for row in rows])
            shown.loc[levels.index, "p_interaction"] = as_in_a_paper(p_value)[0]
    smallest = np.minimum(shown["n_target"], shown["n_comparator"])
    return shown.assign(
        largest_smd=to_step(exact["largest_smd"], np.maximum(masking.step(1 / smallest), 0.01))
    )


def controls(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    return estimates(exact.assign(outcome=exact["control"]), shown, masking)


def from_estimates(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Figures that were worked out from an exact estimate are shown only where that estimate is."""
    whole = masking["estimates"]
    released = main_estimates(whole, whole[[*ANALYSIS, *MEASURE]].copy(), masking)
    found = look_up(exact, released, [*ANALYSIS, *MEASURE])
    moved = found["approximate"].eq(True)
    status = exact["status"].where(found["status"] == "ok", found["status"])
    shown["status"] = status.mask(moved, f"{MASKED}: it would give exact counts back")
    for columns in (INTERVAL, [f"calibrated_{name}" for name in INTERVAL]):
        if columns[0] in exact:
            points = zip(exact["measure"], exact[columns].to_numpy(float), strict=True)
            shown[columns] = [_as_printed(*row) for row in points]
    figures = shown.select_dtypes("floating").columns.difference(["horizon_days"])
    hidden = moved | found["estimate"].isna()
    shown.loc[hidden, figures] = np.nan
    if "rare" in exact:
        shown["rare"] = exact["rare"].mask(hidden)
    return shown


def with_events(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Drop the rows of analyses with few events, where having a row would say that both arms have some."""
    return shown[~masking.has_masked_count(masking.sizes(exact))]


def person_years(exact: pd.DataFrame, masking: Masking) -> Floats:
    """The rounded patients times their mean follow-up."""
    size, follow_up = (
        masking.count(exact["patients"]),
        floats(exact["person_years"]) / floats(exact["patients"]),
    )
    return significant(size * to_step(follow_up, masking.step(follow_up / size)), 6)


def incidence(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A quartile of follow-up has two digits."""
    patients, size = floats(exact["patients"]), shown["patients"]
    shown["person_years"] = person_years(exact, masking)
    shown["rate_per_1000_years"] = 1000 * shown["events"] / shown["person_years"]
    for column in exact.filter(like="follow_up_"):
        shown[column] = np.where(masking.is_few(size.fillna(0) / 4), np.nan, significant(exact[column], 2))
    varying = np.where(
        exact["arm"] == exact["target"], *_outcome_varying(exact.assign(analysis=CRUDE), masking)
    )
    shown["mean"], shown["sd"] = moments(exact["mean"], exact["sd"], patients, varying, masking)
    return shown


def curves(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A curve has a point wherever its rounded events change, at the height that those events give.

    Those at risk are the rounded arm less the rounded number who have left it. Rounded by themselves they
    would cut the events at other places, and two roundings of one count narrow it down.
    """
    sizes = masking.sizes(exact)
    size = np.where(exact["arm"] == exact["target"], sizes["n_target"], sizes["n_comparator"])
    events, risk, upper = (floats(exact[name]) for name in ("events", "risk", "ci_upper"))
    new_size, new_events = masking.count(size), masking.count(events)
    new_risk = np.minimum(risk * (new_events / new_size) / (events / size), 1)

    def width(share: Floats, patients: Floats) -> Floats:
        """The width that the interval of the log cumulative hazard would have without censoring."""
        return np.sqrt(share / (1 - share) / patients) / -np.log1p(-share)

    power = (np.log1p(-upper) / np.log1p(-risk)) ** (
        width(new_events / new_size, new_size) / width(events / size, size)
    )
    points = {"risk": new_risk, "ci_lower": 1 - (1 - new_risk) ** (1 / power)}
    points["ci_upper"] = 1 - (1 - new_risk) ** power
    repeated = exact[[*ANALYSIS, "arm"]].assign(events=new_events).duplicated().to_numpy()
    for column, values in points.items():
        values = np.where(repeated | masking.is_few(events, size), np.nan, significant(values.round(12), 3))
        shown[column] = np.where((exact["day"] == 0) & masking.is_few(events), 0, values)
    shown["at_risk"] = masking.count(new_size - np.nan_to_num(masking.count(size - floats(exact["at_risk"]))))
    return shown[~masking.has_masked_count(sizes) & shown["at_risk"].notna()]


def risk_models(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The crude odds ratio and the events for each variable are worked out from the rounded counts."""
    for measure in ("odds_ratio", "hazard_ratio", "crude_hazard_ratio", "dry_run", "crude_dry_run"):
        if measure in exact:  # an interval keeps the digits that show its side of 1
            columns = [measure, f"{measure}_lower", f"{measure}_upper"]
            points = np.array([_as_printed("odds_ratio", row) for row in exact[columns].to_numpy(float)])
            shown[columns] = shown[columns].where(shown[columns].isna(), points)
    if "historical_events" in exact:
        per_event = floats(exact["events_per_variable"]) / floats(exact["historical_events"])
        shown["events_per_variable"] = (shown["historical_events"] * per_event).round(2)
    if len(columns := exact.filter(like="crude_odds_ratio").columns):
        counts, both = masking.sizes(exact), np.ones((2, len(exact)), bool)
        points, _ = _moved("odds_ratio", exact[columns].to_numpy(float), counts, both, masking)
        shown[columns] = np.where(masking.has_masked_count(counts)[:, None], np.nan, points.round(2))
    return shown
