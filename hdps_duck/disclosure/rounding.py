"""The one rule of disclosure control: how counts, and the figures that rest on them, are rounded.

Every count is rounded to a multiple of `base`, which `min_count` sets. One that rounds to `base` or to 0 is
masked. So with a base of 5 a reader learns that a count lies in 0 to 7, 8 to 12, 13 to 17 and so on.
Every other figure is worked out from the rounded counts, or rounded in step with them.

Sums of rounded counts give an exact count back only when each of them lies at an end of its range. The ends
of the lowest range are 0 and a count of at least `base`, and neither is small. That is why 0 is masked too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.formats import significant
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY, Study
from hdps_duck.tables import ANALYSIS, COUNTS

SIDES = ("target", "comparator")
TINY_MODEL = 3  # a model is tiny with at most this many covariates, and no measurement among them


FINEST = 0.005  # of the standard deviation, so that even an outlier leaves no trace in a large study


def floats(values: Any) -> Floats:
    return pd.Series(values).to_numpy(dtype=float, na_value=np.nan)


def as_in_a_paper(values: Any) -> Floats:
    """Round as a paper prints a figure: to two decimals, or to two significant digits below 0.1."""
    values = floats(values)
    rounded = np.where(np.abs(values) < 0.1, significant(values, 2), values.round(2))
    return np.where(rounded == 0.05, significant(values, 4), rounded)  # a p-value keeps its side of 0.05


def to_step(values: Any, step: Any, direction: Callable[[Floats], Floats] = np.round) -> Floats:
    """Round to multiples of a step, without the traces of the value that floating point would leave."""
    return significant(direction(floats(values) / step) * step, 12) + 0.0


def look_up(table: pd.DataFrame, other: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """For each row of a table, the first row of another that has the same key, or an empty row."""
    both = np.zeros(len(other) + len(table), np.int64)  # a number for each key, from 0 in order of appearance
    for name in key:
        values = [
            each[name].to_numpy(object) if name in each else np.full(len(each), None)
            for each in (other, table)
        ]
        codes, distinct = pd.factorize(np.concatenate(values))
        both = pd.factorize(both * (len(distinct) + 1) + codes + 1)[0]
    first = np.append(np.unique(both[: len(other)], return_index=True)[1], -1)
    rows = first[np.minimum(both[len(other) :], len(first) - 1)]
    return other.set_axis(pd.RangeIndex(len(other))).reindex(rows).set_axis(table.index)


@dataclass(frozen=True)
class Masking:
    """The exact tables of a result, and the rule by which their figures leave."""

    tables: Mapping[str, pd.DataFrame]
    study: Study
    # For each target and outcome whose rows of `balance` were left out, the outcome that has the same rows.
    repeats: Mapping[tuple[str, str], str] = field(default_factory=dict)

    @property
    def base(self) -> int:
        return self.study.report.base

    @property
    def least_shown(self) -> int:
        return self.study.report.least_shown

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables.get(name, pd.DataFrame())

    def as_in_balance(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table, with the outcomes under which `balance` holds the rows of its samples."""
        if not self.repeats:
            return table
        samples = zip(table["target"], table["outcome"], strict=True)
        return table.assign(outcome=[self.repeats.get(sample, sample[1]) for sample in samples])

    def nearest(self, counts: Any) -> Floats:
        """To the nearest multiple of the base, for use inside a formula."""
        return np.floor(floats(counts).round(6) / self.base + 0.5) * self.base

    def count(self, counts: Any) -> Floats:
        """Counts as they are shown: rounded, and NaN where they are masked."""
        rounded = self.nearest(counts)
        return np.where(rounded > self.base, rounded, np.nan)

    def is_few(self, part: Any, whole: Any = np.inf) -> Bools:
        """Whether a count, or what remains of `whole` without it, is masked. Only rounded counts decide."""
        part = self.nearest(part)
        return (part <= self.base) | (self.nearest(whole) - part <= self.base)

    def step(self, per_patient: Any) -> Floats:
        """The step to round a figure to, given how far one patient can move it.

        It is the smallest round number, such as 0.02 or 5, that is as large as the move of `base` patients.
        """
        with np.errstate(all="ignore"):
            least = self.base * floats(per_patient)
            power = 10 ** np.floor(np.log10(least))
            return power * np.select([least / power <= lead + 1e-9 for lead in (1, 2, 5)], [1, 2, 5], 10)

    @cached_property
    def answer(self) -> str:
        """The analysis that the page opens with."""
        found = set(self["estimates"]["analysis"])
        return next((name for name in (PRIMARY, PREDEFINED) if name in found), CRUDE)

    def sizes(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each row, the exact `COUNTS` of its analysis over all follow-up.

        A row that names no analysis gets those of the crude one.
        """
        rows = self["estimates"].sort_values("horizon_days", na_position="first", kind="stable")
        keys = table.reindex(columns=ANALYSIS).astype(object)
        keys["analysis"] = keys["analysis"].where(keys["analysis"].notna(), CRUDE)
        return look_up(keys, rows[ANALYSIS + COUNTS], ANALYSIS)[COUNTS].astype(float)

    def all_events(self, sizes: pd.DataFrame, total: Any) -> Floats:
        """The events of both arms, as the sum of their rounded events.

        Rounding the exact sum would narrow down each arm's count. Where the result does not give events by
        arm, the rounded `total` is used.
        """
        arms = sum(np.maximum(self.nearest(sizes[f"events_{side}"]), self.base) for side in SIDES)
        return np.where(np.isnan(arms), self.count(total), arms)

    def has_masked_count(self, counts: pd.DataFrame) -> Bools:
        """Which rows of `COUNTS` have an arm with few patients, few events, or few patients without one."""
        sizes, events = ([counts[f"{name}_{side}"] for side in SIDES] for name in ("n", "events"))
        return np.any([*map(self.is_few, sizes), *map(self.is_few, events, sizes)], axis=0)

    def has_tiny_model(self, table: pd.DataFrame) -> Bools:
        """Which rows belong to an analysis whose model is so small that its scores are ratios of counts.

        The crude analysis has no model, and is judged by the primary one.
        """
        used = pd.concat(
            [rows for name in ("balance", "design_balance") if len(rows := self[name])] or [self["balance"]]
        )
        used = used[used["in_model"].astype(bool)]
        used = used.assign(measured=used["kind"] == "measurement").groupby(ANALYSIS, as_index=False)
        models = used.agg(size=("covariate", "nunique"), measured=("measured", "any"))
        keys = self.as_in_balance(table.filter(ANALYSIS)).replace({"analysis": {CRUDE: self.answer}})
        found = look_up(keys, models, ANALYSIS)
        return ~((floats(found["size"]) > TINY_MODEL) | found["measured"].eq(True).to_numpy())


def moments(mean: Any, sd: Any, size: Any, varying: Any, masking: Masking) -> tuple[Floats, Floats]:
    """A mean and a standard deviation as they are shown. They are masked if few patients vary.

    If m of n patients differ from the usual value, one more of them moves the mean by about sd / sqrt(n m)
    and the standard deviation by about sd / m.
    """
    spread, size, varying = floats(sd), masking.count(size), masking.count(varying)
    least = FINEST / masking.base
    steps = (
        masking.step(spread * np.maximum(1 / each, least)) for each in (np.sqrt(size * varying), varying)
    )
    return to_step(mean, next(steps)), to_step(sd, next(steps))


def varying_in(stored: Any, mean: Any, sd: Any, size: Any) -> Floats:
    """The patients who differ from the usual value, or a lower bound for a result that did not store them.

    By the Cauchy-Schwarz inequality, at least n d^2 / (d^2 + variance) patients differ from a value that lies
    d from the mean. The usual value is taken to be 0 or, for whole numbers that hardly vary, the nearest one.
    """
    mean, sd, size = floats(mean), floats(sd), floats(size)
    whole = (sd < 1) & np.isclose(mean * size, np.round(mean * size), rtol=0, atol=1e-6)
    distance = np.square(mean - np.where(whole, np.round(mean), 0))
    bound = size * distance / (distance + sd**2 * (size - 1) / size)
    bound = np.where(sd == 0, 0, np.where(bound > 0.99, bound, size))
    return np.where(np.isnan(floats(stored)), bound, floats(stored))
