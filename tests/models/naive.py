"""Steps 1 to 5 written out patient by patient, with no thought of speed, to compare the SQL with."""

import math
from collections import Counter

import numpy as np

LEVELS = ("once", "sporadic", "frequent")


def count_codes(records, patients, lookback_days, truncate, exclude):
    """{code: {patient: count}}, from (patient, code, days before the index date)."""
    counts = {}
    for patient, code, days in records:
        is_excluded = any(code.startswith(e[:-1]) if e.endswith("*") else code == e for e in exclude)
        if patient in patients and 0 < days <= lookback_days and not is_excluded:
            counts.setdefault(code[:truncate], Counter())[patient] += 1
    return counts


def covariates_of(counts, patients, settings):
    """(code, level, min_count, the patients flagged) of every candidate."""
    codes = [code for code in counts if len(counts[code]) >= settings.min_patients]
    codes.sort(key=lambda code: (-min(len(counts[code]), len(patients) - len(counts[code])), code.encode()))
    smallest = {"exact": math.ceil, "floor": math.floor, "above": lambda value: math.floor(value) + 1}
    for code in codes if settings.top_codes == "all" else codes[: settings.top_codes]:
        quartiles = np.quantile(list(counts[code].values()), [0.5, 0.75])
        seen = [set(), set(patients)]
        for level, min_count in zip(LEVELS, [1, *map(smallest[settings.cutoffs], quartiles)], strict=True):
            flagged = {patient for patient, count in counts[code].items() if count >= min_count}
            if flagged not in seen:
                seen.append(flagged)
                yield code, level, min_count, flagged


def shares(marked, first, second, zero_cell):
    cells = [len(first & marked), len(first - marked), len(second & marked), len(second - marked)]
    a, b, c, d = (cell + zero_cell * (0 in cells) for cell in cells)
    return a / (a + b), c / (c + d)


def ratio(top, bottom):
    return top / bottom if bottom else math.nan


def abs_log(value):
    return abs(math.log(value)) if value > 0 else math.nan


def rank(counts, treated, untreated, cases, settings):
    """One dict for each candidate, in rank order."""
    patients, rows = treated | untreated, []
    for code, level, min_count, flagged in covariates_of(counts, patients, settings):
        pc1, pc0 = shares(flagged, treated, untreated, settings.zero_cell)
        rr_cd = ratio(*shares(cases, flagged, patients - flagged, settings.zero_cell))
        strength = ratio(1, rr_cd) if settings.invert_rr_cd and rr_cd < 1 else rr_cd
        bias = ratio(pc1 * (strength - 1) + 1, pc0 * (strength - 1) + 1)
        score = abs_log({"bross": bias, "exposure": ratio(pc1, pc0), "outcome": rr_cd}[settings.ranking])
        steers = 0 in (pc1, pc0) or abs_log(pc1 / pc0) > settings.instrument_exposure
        rows.append(
            {"code": code, "level": level, "min_count": min_count, "flagged": flagged, "score": score}
            | {"pc1": pc1, "pc0": pc0, "rr_cd": rr_cd, "bias": bias}
            | {"instrument_like": steers and abs_log(rr_cd) < settings.instrument_outcome}
        )
    rows.sort(
        key=lambda row: (
            -round(np.nan_to_num(row["score"], nan=-1), 12),
            row["code"].encode(),
            row["min_count"],
        )
    )
    eligible = [
        row
        for row in rows
        if row["score"] >= 0 and not (settings.drop_instruments and row["instrument_like"])
    ]
    return [row | {"selected": any(row is chosen for chosen in eligible[: settings.k])} for row in rows]
