"""A reader who turns each number of a bundle into a constraint on the true counts.

The reader knows docs/report.md, every formula, and much that a real one could only guess: that the first
outcome drops nobody, that nobody is censored early, which columns are the levels of one variable, and which
values a measurement can take. A cell is named (outcome, analysis, arm, trait).
"""

import math
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from tests.disclosure.attack.puzzle import LARGEST, Puzzle
from tests.disclosure.attack.relations import ALL, relate

Z, POWER = 1.959963984540054, 2.801585218112968
EVENT = ("event",)
ARMS = {"target": "B", "comparator": "A"}
STEPS = [lead * 10.0**power for power in range(3, -10, -1) for lead in (5, 2, 1)]


def coarsest(values, steps=STEPS):
    """The largest step that some figures could have been rounded to."""
    fits = (step for step in steps if all(abs(v / step - round(v / step)) < 1e-6 for v in values))
    return next(fits, 1e-9)


def smd(first, second, variances=None):
    variances = variances or (first * (1 - first), second * (1 - second))
    return np.where(first == second, 0, (first - second) / np.sqrt(sum(variances) / 2))


def moments(size, total, squares):
    return total / size, np.maximum(squares - total**2 / size, 0) / (size - 1)


def two_by_two(measure, e1, n1, e0, n0):
    """The estimate and its limits."""
    r1, r0 = e1 / n1, e0 / n0
    if measure == "risk_difference":
        error = np.sqrt(r1 * (1 - r1) / n1 + r0 * (1 - r0) / n0)
        return [r1 - r0 + z * error for z in (0, -Z, Z)]
    if measure == "risk_ratio":
        value, variance = r1 / r0, 1 / e1 - 1 / n1 + 1 / e0 - 1 / n0
    else:
        value, variance = r1 / (1 - r1) * (1 - r0) / r0, 1 / e1 + 1 / (n1 - e1) + 1 / e0 + 1 / (n0 - e0)
    return [value * np.exp(z * np.sqrt(variance)) for z in (0, -Z, Z)]


def bross(c1, n1, c0, n0, events, e1, e0):
    """rr_cd and the bias."""
    cells = np.array([events, c1 + c0 - events, e1 + e0 - events, n1 + n0 - c1 - c0 - e1 - e0 + events])
    a, b, c, d = cells + 0.1 * (cells.min(axis=0) == 0)
    rr_cd = a / (a + b) / (c / (c + d))
    return rr_cd, (c1 / n1 * (rr_cd - 1) + 1) / (c0 / n0 * (rr_cd - 1) + 1)


class Reader:
    """`base` is what counts are rounded to. With a base of 1, an empty cell could be anything."""

    def __init__(self, tables, base, analysis, *, levels=(), up_to_two=(), lone=(), hints=None):
        self.tables, self.base, self.settings = tables, base, analysis
        self.up_to_two, self.lone, self.hints = up_to_two, lone, hints or {}
        self.puzzle, self.shown, self.figures = Puzzle(), {}, []
        self.traits = defaultdict(dict)  # of each outcome, analysis and arm, in the order that they were met
        self.rows = cache(self._rows)
        self.widest = tables["estimates"].outcome.iloc[0]
        self.dropping = {(row.outcome, getattr(row, "analysis", None)) for row in self.rows("attrition")}
        for name in ("estimates", "subgroups", "balance", "covariates", "incidence", "curves", "attrition"):
            for row in self.rows(name):
                getattr(self, f"_{name}")(row)
        for name in ("diagnostics", "weights", "heaviest_weights", "positivity", "confounder_strengths"):
            for row in self.rows(name):
                getattr(self, f"_{name}")(row)
        self._scores()
        relate(self.puzzle, self.traits, self.widest, levels, up_to_two)
        for figure in self.figures:
            self._constrain(*figure)

    def _rows(self, name):
        table = self.tables.get(name, pd.DataFrame())
        if name == "curves" and len(table):  # of days that show the same, the first and the last say it all
            same = table.risk.isna() & (table.at_risk == table.at_risk.shift())
            table = table[~(same & same.shift(-1, fill_value=False))]
        return list(table.astype(object).where(table.notna(), None).itertuples())

    def cell(self, row, arm, trait=ALL, analysis=None):
        analysis = analysis or getattr(row, "analysis", "crude")
        group = (row.outcome, analysis if (row.outcome, analysis) in self.dropping else "crude", arm)
        self.traits[group].update({ALL: True, trait: True})
        self.puzzle.counts.add((*group, trait))
        self.puzzle.between((*group, trait), 0, LARGEST)
        return (*group, trait)

    def both(self, row, *traits, analysis=None):
        return [self.cell(row, arm, trait, analysis) for arm in ARMS.values() for trait in traits]

    def count(self, name, value):
        self.puzzle.counts.add(name)
        if value is not None:
            self.puzzle.between(
                name, value - self.base // 2 - self._unseen(name), value + (self.base - 1) // 2
            )
        else:
            self.puzzle.between(name, 0, math.ceil(1.5 * self.base) - 1 if self.base > 1 else LARGEST)
        if value is not None or self.base > 1:
            self.shown[name] = self.base if value is None else value

    def _unseen(self, name):
        """How many dropped patients a baseline count may still include."""
        if (
            self.base == 1
            or len(name) != 4
            or name[3][0] not in ("has", "code")
            or name[:2] == (self.widest, "crude")
        ):
            return 0
        least, own = math.ceil(1.5 * self.base), self.shown.get((*name[:3], ALL), math.inf)
        return 2 * (least - 1) if self.shown[name[0], "crude", name[2], ALL] - own < least + self.base else 0

    def figure(self, names, formula, values, step=None):
        """Some figures are a formula of some cells. Without a step, they are exact to their last digit."""
        if None not in values and np.isfinite(values).all():
            self.figures.append((names, formula, values, step or coarsest(values, STEPS[2::3])))

    def _constrain(self, names, formula, values, step):
        """A figure that the rounded counts explain says no more than they do. Any other is taken as true."""

        def holds(*cells):
            pairs = zip(formula(*cells), values, strict=False)
            return np.all([np.abs(found - value) <= step / 2 + 1e-9 for found, value in pairs], axis=0)

        with np.errstate(all="ignore"):
            rounded = [np.float64(self.shown.get(name, np.nan)) for name in names]
            if self.base == 1 or not holds(*rounded):
                self.puzzle.where(names, holds)

    def step(self, value, per_patient):
        """The step that the docs give for a mean or the like."""
        if self.base == 1 or value is None:
            return None
        return min(coarsest([value]), *(step for step in STEPS if step >= self.base * per_patient * 0.999))

    def unweighted(self, row):
        """The arms in which each patient of the analysis counts once."""
        if row.analysis == "crude" or self.settings.get("adjustment") == "matching":
            return list(ARMS.values())
        return ["B"] if self.settings.get("estimand") == "att" else []

    # Outcomes

    def _estimates(self, row, within=ALL, analysis=None):
        day, names = getattr(row, "horizon_days", None), []
        event = (*(EVENT if day is None else ("event by", day)), *(within != ALL) * within)
        for side, arm in ARMS.items():
            size = self.cell(row, arm, within, analysis)
            self.count(size, getattr(row, f"n_{side}"))
            if row.measure != "mean_difference":
                names += [self.cell(row, arm, event, analysis), size]
                self.count(names[-2], getattr(row, f"events_{side}"))
        if row.analysis == "hdps" and getattr(row, "k", None) and row.k < self._candidates(row):
            sizes = self.both(row, within, analysis="crude")
            self.puzzle.where(sizes, lambda n1, n0: np.ceil(np.minimum(n1, n0) / 25) == row.k)
        points, arms = [row.estimate, row.ci_lower, row.ci_upper], self.unweighted(row)
        if None in points or row.measure == "hazard_ratio":
            return
        step = coarsest(points, STEPS[2::3])
        if row.measure == "mean_difference":
            if row.analysis == "crude" and row.outcome in self.lone:
                self._mean_difference(row, points)
        elif getattr(row, "approximate", False) and row.analysis != "crude":
            return  # each arm is rounded, or has the counts of the primary analysis
        elif len(arms) == 2:
            known = points if row.analysis == "crude" else points[:1]
            self.figure(names, lambda *cells: two_by_two(row.measure, *cells), known, step)
        elif arms and row.measure == "risk_ratio" and not getattr(row, "approximate", False):
            self._target_risk(row, names[:2], step, within)

    def _candidates(self, row):
        return (self.tables["covariates"].outcome == row.outcome).sum() if "covariates" in self.tables else 0

    def _target_risk(self, ratio, names, step, within):
        """A difference and a ratio of two risks give both."""
        key = ("outcome", "analysis", "horizon_days", "level")
        for row in self.rows("estimates" if within == ALL else "subgroups"):
            same = all(getattr(row, name, None) == getattr(ratio, name, None) for name in key)
            if same and row.measure == "risk_difference" and row.estimate is not None:
                gap, slack = (
                    row.estimate,
                    coarsest([row.estimate, row.ci_lower, row.ci_upper], STEPS[2::3]) / 2,
                )

                def holds(events, size, gap=gap, slack=slack):
                    low, high = (
                        events / size * (1 - 1 / (ratio.estimate + end)) for end in (-step / 2, step / 2)
                    )
                    return (low <= gap + slack + 1e-9) & (high >= gap - slack - 1e-9)

                self.puzzle.where(names, holds)

    def _subgroups(self, row):
        """A subgroup is matched or trimmed by itself, so it is then only a part of the crude level."""
        drops = (row.outcome, row.analysis) in self.dropping
        if drops:
            self.dropping.add((row.outcome, f"{row.analysis} by subgroup"))
        self._estimates(row, ("has", row.subgroup, row.level), f"{row.analysis} by subgroup")

    def _lone_cells(self, row, arm):
        """The size, the patients with a value of 1 and, in the comparator, the one value that is greater."""
        names = [self.cell(row, arm, trait, "crude") for trait in (ALL, ("ones",))]
        self.puzzle.between(value := (row.outcome, arm, "value"), *((2, 200) if arm == "A" else (0, 0)))
        self.puzzle.values |= {value} if arm == "A" else set()
        return [*names, value]

    def _mean_difference(self, row, points):
        def formula(n1, ones1, value1, n0, ones0, value0):
            (m1, v1), (m0, v0) = moments(n1, ones1, ones1), moments(n0, ones0 + value0, ones0 + value0**2)
            error = np.sqrt(v1 * (n1 - 1) / n1**2 + v0 * (n0 - 1) / n0**2)
            outward = step / 2 * getattr(row, "approximate", False)
            return [m1 - m0, m1 - m0 - Z * error - outward, m1 - m0 + Z * error + outward]

        step = coarsest(points)
        if not getattr(row, "approximate", False):
            step = coarsest(points, STEPS[2::3])
        self.figure([*self._lone_cells(row, "B"), *self._lone_cells(row, "A")], formula, points, step)

    def _incidence(self, row):
        self.count(self.cell(row, row.arm), row.patients)
        if row.outcome in self.lone:
            self._moments(
                self._lone_cells(row, row.arm),
                lambda size, ones, value: moments(size, ones + value, ones + value**2),
                (row.mean, row.sd),
                self.hints.get((row.outcome, None, row.arm)),
            )
        elif row.events is not None:
            self.count(self.cell(row, row.arm, EVENT), row.events)
        if row.rate_per_1000_years is not None:
            events = row.rate_per_1000_years * row.person_years / 1000
            self.figure([self.cell(row, row.arm, EVENT)], lambda count: [count], [events], 1e-6)

    def _moments(self, names, formula, figures, varying):
        (mean, sd), size = figures, self.shown.get(names[0])
        if sd is not None and size:
            varying = max(round((varying or size) / self.base) * self.base, 1)
            steps = self.step(mean, 1.25 * sd / math.sqrt(size * varying)), self.step(sd, 1.25 * sd / varying)
            self.figure(names, formula, [mean], steps[0])
            self.figure(names, lambda *cells: [np.sqrt(formula(*cells)[1])], [sd], steps[1])

    def _curves(self, row):
        size = self.cell(row, row.arm)
        before, by_then = (self.cell(row, row.arm, ("event by", day)) for day in (row.day - 1, row.day))
        at_risk = self.puzzle.rest((*size[:3], ("at risk", row.day)), size, before)
        if self.base == 1:
            self.count(at_risk, row.at_risk)
        else:
            self.count(before, self.shown[size] - row.at_risk or None)
        if row.risk and row.arm in self.unweighted(row):

            def formula(events, size):
                risk = events / size
                power = np.exp(Z * np.sqrt(risk / (1 - risk) / size) / -np.log1p(-risk))
                return risk, 1 - (1 - risk) ** (1 / power), 1 - (1 - risk) ** power

            if self.base > 1:  # the height of a point shows its rounded events
                self.count(by_then, round(row.risk * self.shown[size] / self.base) * self.base)
            points = [row.risk, row.ci_lower, row.ci_upper]
            self.figure([by_then, size], formula, points, coarsest(points[2:], STEPS[2::3]))

    # Covariates

    @staticmethod
    def _trait(row):
        if getattr(row, "kind", "empirical") == "empirical":
            return ("code", row.code, row.min_count)
        return ("has", row.covariate, row.level)

    def _balance(self, row):
        if row.kind == "measurement":
            return self._measurement(row)
        trait, crude = self._trait(row), row.analysis == "crude"
        for side, arm in ARMS.items():
            if crude or row.kind != "empirical":
                self.count(self.cell(row, arm, trait), getattr(row, f"patients_{side}"))
            if arm in self.unweighted(row):
                cells = [self.cell(row, arm, each) for each in (trait, ALL)]
                self.figure(cells, lambda count, size: [count / size], [getattr(row, f"mean_{side}")])
        cells = self.both(row, trait, ALL)
        if crude and row.kind != "binary" and row.outcome == self.widest:
            # The row exists, and whether its name is hidden says on which side of the limit it lies.
            hidden, least = "[masked" in str(trait), math.ceil(1.5 * self.base) if self.base > 1 else 1
            named = row.kind == "category" or row.min_count == 1
            self.puzzle.total(cells[::2], (), least if named and not hidden else 1, LARGEST)
            self.puzzle.total(cells[::2], (), 1, least - 1 if hidden and self.base > 1 else LARGEST)
        if (
            crude
        ):  # an adjusted candidate's counts are not shown, so its SMD cannot be told from a derived one
            rough = self.base > 1 and None not in (row.smd,) and self._has_few(cells)
            step = coarsest([row.smd]) if rough else 0.001 if self.base > 1 else None
            self.figure(cells, lambda c1, n1, c0, n0: [smd(c1 / n1, c0 / n0)], [row.smd], step)
        return None

    def _has_few(self, cells):
        c1, n1, c0, n0 = (self.shown[name] for name in cells)
        return min(c1, c0, n1 - c1, n0 - c0) <= self.base

    def _repeats(self, row):
        """Whether a measurement's figures are those of the first outcome."""
        first = next(each for each in self.rows("balance") if each.covariate == row.covariate)
        names = [f"{figure}_{side}" for figure in ("mean", "sd") for side in ARMS]
        return any(getattr(first, name) == getattr(row, name) for name in names)

    def _measurement(self, row):
        if row.analysis != "crude" or (self.base > 1 and row.outcome != self.widest and self._repeats(row)):
            return
        if row.covariate == "age":
            self._sum_of_values(row)
        if row.covariate not in self.up_to_two:
            return

        def formula(size, ones, twos):
            return moments(size, ones + 2 * twos, ones + 4 * twos)

        traits = ALL, *(("has", row.covariate, value) for value in (1, 2))
        cells, varying = self.both(row, *traits), []
        for (side, arm), own in zip(ARMS.items(), (cells[:3], cells[3:]), strict=True):
            varying.append(self.hints.get((row.outcome, row.covariate, arm)))
            self._moments(
                own, formula, (getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")), varying[-1]
            )

        def difference(*cells):
            (m1, v1), (m0, v0) = formula(*cells[:3]), formula(*cells[3:])
            return [smd(m1, m0, (v1, v0))]

        if self.base > 1 and row.smd is not None:
            least = round(min(varying) / self.base) * self.base
            self.figure(cells, difference, [row.smd], self.step(row.smd, 1 / least))

    def _sum_of_values(self, row):
        """If one outcome drops a single patient, two means of a whole number give that patient's value."""
        for side, arm in ARMS.items():
            size, mean, sd = self.cell(row, arm), getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")
            if mean is not None and size in self.shown:
                total, slack = (row.outcome, arm, "sum of", row.covariate), 3 * self.base * (mean + sd)
                self.puzzle.between(total, mean * self.shown[size] - slack, mean * self.shown[size] + slack)
                step = self.step(mean, 1.25 * sd / self.shown[size] / 0.9)
                self.figure([size, total], lambda size, total: [total / size], [mean], step)
                widest = (self.widest, *total[1:])
                if total != widest and widest in self.puzzle.bounds:
                    self.puzzle.total([gap := (*total, "among the dropped"), total], [widest])
                    if self.hints.get((row.outcome, "dropped", arm)) == 1:
                        self.puzzle.values.add(gap)

    def _covariates(self, row):
        trait = self._trait(row)
        c1, n1, c0, n0 = cells = self.both(row, trait, ALL)
        self.count(c1, row.patients_target)
        self.count(c0, row.patients_comparator)
        self.figure([c1, c0], lambda *counts: [sum(counts)], [row.patients], 1)
        if self.base == 1 and not all(0 < self.shown[c] < self.shown[n] for c, n in ((c1, n1), (c0, n0))):
            return  # an empty cell was corrected
        self.figure([c1, n1], lambda count, size: [count / size], [row.pc1])
        self.figure([c0, n0], lambda count, size: [count / size], [row.pc0])
        if row.outcome in self.lone or row.patients is None:
            return
        self.figure(cells, lambda c1, n1, c0, n0: [c1 / n1 / (c0 / n0)], [row.rr_ce])
        if row.rr_cd is None or not all(name in self.shown for name in self.both(row, EVENT)):
            return
        # The ratio gives the events among those with the code, once the total of events is known.
        events, totals = (row.outcome, "events with", trait), self.both(row, EVENT)
        self.puzzle.total([everyone := (row.outcome, "all events")], totals)
        self.puzzle.total([having := (row.outcome, "patients with", trait)], [c1, c0])
        self.puzzle.rest((*events, "not"), having, events)
        self.puzzle.rest((*events, "others"), everyone, events)
        self.puzzle.counts.add(events)
        if self.base > 1:
            total = sum(self.shown[name] for name in totals)
            odds = row.rr_cd * row.patients / (self.shown[n1] + self.shown[n0] - row.patients)
            if abs((found := total * odds / (1 + odds)) / self.base - round(found / self.base)) < 1e-9:
                self.count(events, round(found))
                return
        self.figure([*cells, events, *totals], bross, [row.rr_cd, row.bias], 1e-6)

    def _positivity(self, row):
        self.count(self.cell(row, row.arm, self._trait(row), "crude"), row.patients)

    def _confounder_strengths(self, row):
        name, _, level = row.covariate.partition(": ")
        trait = ("has", name, level or None)
        if trait in self.traits[row.outcome, "crude", "A"] and row.rr_ce is not None:
            log, fine = math.log(row.rr_ce), [step for step in STEPS if step <= 0.2]
            step = next((step for step in fine if abs(log - round(log / step) * step) < 0.005), 0)
            cells = self.both(row, trait, ALL)
            step = step + 0.01 if self.base > 1 else 1e-9
            self.figure(cells, lambda c1, n1, c0, n0: [np.log(c1 / n1 / (c0 / n0))], [log], step)

    # Patients, scores and weights

    def _attrition(self, row):
        if row.arm is None or getattr(row, "target", None) not in (None, "B"):
            return
        row = row._replace(outcome=row.outcome or self.widest)
        left = self.cell(row, row.arm, analysis=getattr(row, "analysis", None) or "crude")
        before = self.cell(
            row if left[1] != "crude" else row._replace(outcome=self.widest), row.arm, ALL, "crude"
        )
        self.count(left, row.patients)
        self.figure([before, left], lambda before, left: [before - left], [row.removed], 1)

    def _diagnostics(self, row):
        if row.check == "mdrr" and row.result != "not run":
            e1, n1, e0, n0 = self.both(row, EVENT, ALL)
            self.puzzle.total([events := (*e1[:2], "events")], [e1, e0])

            def formula(events, n1, n0):
                return [np.exp(POWER / np.sqrt(events * n1 * n0 / (n1 + n0) ** 2))]

            passed = row.result == "pass"
            self.puzzle.where([events, n1, n0], lambda *cells: (formula(*cells)[0] < row.limit) == passed)
            if self.base > 1:
                self.shown[events] = self.shown[e1] + self.shown[e0]
            self.figure([events, n1, n0], formula, [row.value])

    def _weights(self, row):
        size = self.cell(row, row.arm)
        self.count(size, row.patients)
        if row.arm in self.unweighted(row) and row.ess is not None:
            self.count(size, round(row.ess))
        if row.weights == "used" and (percentile := self.settings.get("truncate_percentile")):
            capped = [(row.outcome, row.analysis, arm, ("truncated",)) for arm in ARMS.values()]
            self.count((row.outcome, row.analysis, row.arm, ("truncated",)), row.truncated)
            if row.arm == "A" and self.hints.get((row.outcome, row.analysis, "no tied weights"), True):

                def holds(n1, n0, *counts):
                    return sum(counts) == n1 + n0 - 1 - np.floor((n1 + n0 - 1) * percentile / 100 + 1e-9)

                for name in capped:
                    self.puzzle.between(name, 0, 50)
                self.puzzle.where([*self.both(row, ALL), *capped], holds)

    def _heaviest_weights(self, row):
        if row.arm in self.unweighted(row):
            self.figure([self.cell(row, row.arm)], lambda size: [row.heaviest / size], [row.share])

    def _scores(self):
        """The bins of a histogram and the tenths of the score each add up to the arm."""
        running, groups = {}, defaultdict(list)
        for row in self.rows("overlap"):
            key, size = (row.outcome, row.analysis, row.arm, row.scale), self.cell(row, row.arm, ALL, "crude")
            name, (earlier, total) = (*key, "up to", row.upper), running.get(key, (None, 0))
            running[key] = name, total + row.patients
            self.count(name, running[key][1] or (0 if self.base == 1 else None))
            self.puzzle.rest((*key, "bin", row.upper), name, *[earlier] * bool(earlier))
            if row.upper == 1:
                self.puzzle.total([name], [size])
        for row in self.rows("calibration"):
            names = [(row.outcome, row.analysis, arm, "tenth", row.group) for arm in ARMS.values()]
            for name, (side, arm) in zip(names, ARMS.items(), strict=True):
                self.count(name, getattr(row, f"patients_{side}"))
                groups[row.analysis, self.cell(row, arm, ALL, "crude")].append(name)
        for (_, size), names in groups.items():
            self.puzzle.total(names, [size])
