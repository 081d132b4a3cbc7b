"""A new-user cohort built one patient and one day at a time, from the rules as the manual words them."""

from collections import Counter
from itertools import count

from tests.models.cohorts.claims import on


def has(records, codes):
    """The days and supplies of the records that a code list of `codes` and `except` holds."""

    def within(code, patterns):
        return any(code.startswith(each[:-1]) if each.endswith("*") else code == each for each in patterns)

    return [
        (day, supply)
        for code, day, supply in records[codes["in"]]
        if within(code, codes["codes"]) and not within(code, codes.get("except", []))
    ]


def holds(records, rule, index):
    first = -1e9 if rule["lookback_days"] == "all" else index - rule["lookback_days"]
    days = {
        day for day, _ in has(records, rule) if first <= day < index + rule.get("include_index_day", True)
    }
    return len(days) >= rule["min_days"]


def observed_days(periods, allowed_gap):
    days = sorted({day for start, end in periods for day in range(start, end + 1)})
    bridges = [range(a, b) for a, b in zip(days, days[1:], strict=False) if b - a - 1 <= allowed_gap]  # noqa: RUF007
    return {*days, *(day for bridge in bridges for day in bridge)}


def last_day_treated(fills, index, follow_up):
    """Walk forward a day at a time, using up the supply and then the grace period."""
    supplies = {}
    for day, supply in fills:
        supplies.setdefault(day, []).append(supply)
    in_hand, without = 0, 0
    for day in count(index):
        if day in supplies:
            new = max(filter(None, supplies[day]), default=follow_up["default_supply_days"])
            in_hand = in_hand + new if follow_up["stockpile"] else max(in_hand, new)
        in_hand, without = (in_hand - 1, 0) if in_hand else (0, without + 1)
        if without > follow_up["grace_days"]:
            return day - 1
    raise AssertionError


def last_day(patient, uses, index, observed, cohort):
    follow_up = cohort["follow_up"]
    covered_to, death = next(day for day in count(index) if day + 1 not in observed), patient["death"]
    uncovered = range(covered_to + 1, covered_to + 1 if death is None else death + 1)
    if 0 < len(uncovered) <= follow_up["death_after_cover_days"] and not observed & {*uncovered}:
        covered_to = death
    ends = [covered_to, death, cohort["study_end"]]
    ends += [index + follow_up["days"]] if "days" in follow_up else []
    for fills in uses.values() if follow_up["design"] == "as_treated" else ():
        if any(day == index for day, _ in fills):
            ends.append(last_day_treated(fills, index, follow_up))
        elif follow_up["switching"] == "censor":
            ends += [day for day, _ in fills if day > index]
    return min(end for end in ends if end is not None)


def age_on(day, born):
    return (int(f"{on(day):%Y%m%d}") - int(f"{on(born):%Y%m%d}")) // 10_000


def screen(patient, uses, index, cohort):
    """The entry on one day, with whether it passes each rule in turn."""
    arms = [arm for arm, fills in uses.items() if any(day == index for day, _ in fills)]
    arms = arms if len(arms) == 1 or not cohort["combination_arm"] else [cohort["combination_arm"]]
    observed = observed_days(patient["periods"], cohort["allowed_gap_days"])
    end, follow_up = last_day(patient, uses, index, observed, cohort), cohort["follow_up"]
    start_day = follow_up.get("start_day", 1)
    passes = [
        len(arms) == 1,
        index >= cohort["first_index_date"],
        index <= cohort["study_end"],
        True,
        index in observed,
        *([observed >= {*range(index - cohort["washout_days"], index)}] if cohort["washout_days"] else []),
        patient["death"] is None or patient["death"] >= index,
        age_on(index, patient["born"]) >= cohort["min_age"],
        *(holds(patient, rule, index) for rule in cohort["include"].values()),
        *(not holds(patient, rule, index) for rule in cohort["exclude"].values()),
        *([end >= index + start_day] if start_day else []),
    ]
    if follow_up.get("early_leavers") == "exclude":
        passes.append(end in (index + follow_up["days"], patient["death"]))
    return {
        "index": index,
        "arms": arms,
        "end": end,
        "passed": [*passes, False].index(False),
        "rules": len(passes),
    }


def best_entry(patient, cohort):
    uses = {arm: has(patient, codes) for arm, codes in cohort["arms"].items()}
    fills = [fill for each in uses.values() for fill in each]
    in_hand = {day + n for day, supply in fills for n in range(supply or 1)}
    days = sorted({day for day, _ in fills})
    new = days[:1] + [
        day
        for day in days[1:]
        if cohort["first_use"] == "after_washout"
        and not in_hand & {*range(day - cohort["washout_days"], day)}
        and not any(start < day < start + (supply or 1) for start, supply in fills)
    ]
    return max(
        (screen(patient, uses, day, cohort) for day in new), key=lambda entry: entry["passed"], default=None
    )


def follow(patient, entry, outcome, follow_up):
    """(what happened, days), or None for a patient with a prior outcome."""
    start, days = entry["index"] + follow_up.get("start_day", 1), [day for day, _ in has(patient, outcome)]
    first = -1e9 if outcome["exclude_prior_days"] == "all" else entry["index"] - outcome["exclude_prior_days"]
    if outcome["exclude_prior_days"] != 0 and any(first <= day < start for day in days):
        return None
    days += [patient["death"]] if outcome["death"] and patient["death"] is not None else []
    events = [day for day in days if start <= day <= entry["end"]]
    if follow_up.get("early_leavers", "censor") != "censor":
        return "event" if events else "none", None
    if events:
        return "event", min(events) - entry["index"]
    return "death" if patient["death"] == entry["end"] else "none", entry["end"] - entry["index"]


def naive_cohort(patients, cohort):
    """Who enters, and how many remain by (step, arm)."""
    entries = {id_: entry for id_, patient in patients.items() if (entry := best_entry(patient, cohort))}
    remaining = Counter(
        (step + 1, arm)
        for entry in entries.values()
        for arm in entry["arms"]
        for step in range(entry["passed"] + 1)
    )
    return {id_: entry for id_, entry in entries.items() if entry["passed"] == entry["rules"]}, remaining
