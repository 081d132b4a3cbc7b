"""Confounders that drive a simulation and that its analyses may not see."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.errors import InputError
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.warehouse.counted import CountCandidates


class Hidden:
    """What `hide` names in one sample. `ranking` holds every covariate that could be meant."""

    def __init__(
        self, names: list[str], sample: Sample, dimensions: Iterable[str], ranking: pd.DataFrame
    ) -> None:
        self.columns = [name for name in names if name in sample.predefined]
        self.dimensions = [name for name in names if name in dimensions]
        self.codes = [name for name in names if name not in self.columns + self.dimensions]
        for name in self.codes:
            if _matches(name, ranking).any():
                continue
            codes = (ranking["dimension"] + ":" + ranking["code"]).unique() if len(ranking) else []
            nearest = get_close_matches(name, [*sample.predefined, *dimensions, *codes], n=1)
            raise InputError(
                f"hide: {name!r} is no predefined covariate, dimension or candidate code of {sample.target} "
                f"against {sample.comparator}. "
                + (f"Did you mean {nearest[0]!r}?" if nearest else "Write a code as dx:250 or dx:25*.")
            )

    def named(self, ranking: pd.DataFrame) -> Bools:
        """The rows of a ranking whose code is named."""
        return np.any(
            [np.zeros(len(ranking), bool), *(_matches(name, ranking) for name in self.codes)], axis=0
        )

    def visible(self, sample: Sample) -> Sample:
        """The sample as the analyses get it: in memory, and without ids, subgroups or hidden confounders."""
        counts = CountCandidates.of(sample)
        hidden = self.named(counts.codes) | counts.codes["dimension"].isin(self.dimensions).to_numpy()
        return replace(
            sample,
            patients=sample.patients.filter([RISK_SCORE]),
            predefined=sample.predefined.drop(columns=self.columns),
            candidates=counts.without(hidden),
        )


def _matches(name: str, ranking: pd.DataFrame) -> Bools:
    keys = [
        f"{dimension}:{code}" for dimension, code in zip(ranking["dimension"], ranking["code"], strict=True)
    ]
    return np.array([key.startswith(name[:-1]) if name.endswith("*") else key == name for key in keys], bool)
