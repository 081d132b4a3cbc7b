"""From a sample and its selected covariates to the columns of a model."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hdps_duck.arrays import Floats
from hdps_duck.sample import Sample
from hdps_duck.scores.records import Design

MISSING = "(missing)"


def build_design(sample: Sample, covariates: pd.DataFrame) -> Design:
    """The predefined covariates, then the flags of the given rows of a ranking."""
    predefined, names = encode(sample.predefined)
    if covariates.empty:
        return Design(predefined, csc_array((len(sample), 0), dtype=bool), names)
    return Design(predefined, sample.candidates.flags(covariates), names + covariate_names(covariates))


def covariate_names(covariates: pd.DataFrame) -> tuple[str, ...]:
    """Names such as `dx 250 (once)` for rows of a ranking."""
    keys = zip(covariates["dimension"], covariates["code"], covariates["level"], strict=True)
    return tuple(f"{dimension} {code} ({level})" for dimension, code, level in keys)


def encode(
    predefined: pd.DataFrame, *, every_level: bool = False, medians: Mapping[str, float] | None = None
) -> tuple[Floats, tuple[str, ...]]:
    """Complete numeric columns, shape (n, q), and their names.

    A missing category is a level of its own, and a missing number gets the median and an indicator.
    A model leaves out each category's first level; a balance table asks for `every_level`.
    `medians` that were taken elsewhere replace the patients' own.
    """
    if all(values.dtype == float and not values.hasnans for _, values in predefined.items()):
        shared = np.asfortranarray(predefined.to_numpy(float)).view()  # no copy, if the frame is one block
        shared.flags.writeable = False
        return shared, tuple(map(str, predefined.columns))
    columns = [
        column
        for name, values in predefined.items()
        for column in (
            _indicators(str(name), values, every_level)
            if isinstance(values.dtype, pd.CategoricalDtype)
            else _completed(str(name), values.to_numpy(float), (medians or {}).get(str(name)))
        )
    ]
    matrix = np.empty((len(predefined), len(columns)), order="F")
    for position, (_, values) in enumerate(columns):
        matrix[:, position] = values
    return matrix, tuple(name for name, _ in columns)


def _indicators(name: str, values: pd.Series, every_level: bool) -> Iterator[tuple[str, np.ndarray]]:
    levels = [*values.cat.categories, MISSING]
    codes = np.where(values.isna(), len(levels) - 1, values.cat.codes)
    for code in np.flatnonzero(np.bincount(codes))[0 if every_level else 1 :]:
        yield f"{name}: {levels[code]}", codes == code


def _completed(name: str, values: Floats, median: float | None) -> Iterator[tuple[str, np.ndarray]]:
    missing = np.isnan(values)
    if not missing.any():
        yield name, values
        return
    if median is not None or not missing.all():
        yield name, np.where(missing, np.median(values[~missing]) if median is None else median, values)
    yield f"{name}: {MISSING}", missing
