"""The `confounder_strengths` table: the predefined covariates, as a yardstick for an unmeasured one."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.diagnostics.validity.hidden_bias import bross_bias
from hdps_duck.fit import Fit
from hdps_duck.sample import Sample
from hdps_duck.scores.design import encode
from hdps_duck.study.study import Study
from hdps_duck.warehouse.in_memory import cases


def strength_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    """The crude ratios that `covariates` holds for the empirical ones. An empty cell leaves a row out.

    `smallest_cell` is the least count above 0 in the 2x2 tables of any level of the same column.
    """
    groups = 2 * sample.treated + cases(sample.outcome, sample.treated)
    everyone, rows = np.bincount(groups, minlength=4), []
    for column in sample.predefined:
        tables = {}
        for name, has in _levels(sample.predefined[[column]]):
            present = np.bincount(groups[has], minlength=4)
            tables[name] = np.array([everyone - present, present]).reshape(2, 2, 2)  # covariate, arm, outcome
        cells = np.array([table.sum(axis=axis) for table in tables.values() for axis in (1, 2)])
        for name, table in tables.items():
            by_arm, by_outcome = table.sum(axis=2), table.sum(axis=1)
            if by_arm.all() and by_outcome.all():
                pc0, pc1 = by_arm[1] / by_arm.sum(axis=0)
                without, with_it = by_outcome[:, 1] / by_outcome.sum(axis=1)
                rr_cd = with_it / without
                rows.append((name, pc1 / pc0, rr_cd, bross_bias(pc1, pc0, rr_cd), cells[cells > 0].min()))
    columns = ["covariate", "rr_ce", "rr_cd", "bias", "smallest_cell"]
    return {"confounder_strengths": pd.DataFrame(rows, columns=columns)}


def _levels(column: pd.DataFrame) -> Iterator[tuple[str, Bools]]:
    """Each level of a category, or a number split at its median."""
    matrix, names = encode(column, every_level=True)
    for name, values in zip(names, matrix.T, strict=True):
        if ((values == 0) | (values == 1)).all():
            yield name, values == 1
        elif (middle := np.median(values)) < values.max():
            yield f"{name} above its median", values > middle
        else:
            yield f"{name} at its highest", values == middle
