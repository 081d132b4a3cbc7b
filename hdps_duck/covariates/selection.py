"""Step 5: which empirical covariates enter the model, and the columns that they make."""

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.design import Design, encode
from hdps_duck.progress import log
from hdps_duck.registry import RANKINGS
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis


def rank(sample: Sample, settings: Analysis) -> pd.DataFrame:
    """Every candidate in rank order, with `selected` marking those that are offered to the model.

    If the ranking's own model cannot be fitted, this is the Bross table with nothing selected.
    """
    try:
        return RANKINGS[settings.ranking].rank(sample, settings)
    except NotEstimable as reason:
        log.warning("%s selects nothing for %s: %s", settings.ranking, sample.outcome.name, reason)
        return sample.candidates.ranking(settings).assign(selected=False)


def select(sample: Sample, settings: Analysis) -> pd.DataFrame:
    """The selected rows of the ranking. Raises NotEstimable if the ranking's own model cannot be fitted."""
    ranking = RANKINGS[settings.ranking].rank(sample, settings)
    return ranking[ranking["selected"]]


def refuse_empty_selection(sample: Sample, settings: Analysis) -> None:
    """Stop an analysis that asks for empirical covariates and can have none, since it would not be hdPS."""
    if not sample.has_dimensions or settings.k == 0:
        return
    ranking = sample.candidates.ranking(settings)
    if ranking.empty:
        raise NotEstimable(
            "no empirical covariate: no code is a candidate. Check each dimension's window and "
            "exclusions, or lower `min_patients`"
        )
    if not ranking["selected"].any():
        raise NotEstimable(
            "no empirical covariate: every candidate is instrument-like or has no score. Check "
            "`drop_instruments` and `zero_cell`, and that both arms have patients"
        )


def build_design(sample: Sample, covariates: pd.DataFrame) -> Design:
    """The predefined covariates, then the flags of the given rows of a ranking."""
    predefined, names = encode(sample.predefined)
    if covariates.empty:
        return Design.without_flags(predefined, names)
    return Design(predefined, sample.candidates.flags(covariates), names + covariate_names(covariates))


def covariate_names(covariates: pd.DataFrame) -> tuple[str, ...]:
    """Names such as `dx 250 (once)` for rows of a ranking."""
    keys = zip(covariates["dimension"], covariates["code"], covariates["level"], strict=True)
    return tuple(f"{dimension} {code} ({level})" for dimension, code, level in keys)


def refuse_leaks(design: Design, treated: Bools, limit: float) -> None:
    """Stop if an empirical covariate is so correlated with treatment that it probably is the treatment."""
    flags, share = design.flags, treated.mean()
    among_treated = [np.count_nonzero(treated[rows]) for rows in np.split(flags.indices, flags.indptr[1:-1])]
    prevalence = np.diff(flags.indptr) / len(treated)
    covariance = np.array(among_treated[: len(prevalence)]) / len(treated) - prevalence * share
    leaks = np.abs(covariance) > limit * np.sqrt(prevalence * (1 - prevalence) * share * (1 - share)) + 1e-12
    if leaks.any():
        names = ", ".join(np.array(design.names[design.predefined.shape[1] :])[leaks])
        raise NotEstimable(
            f"treatment leaks into the covariates: the correlation with treatment exceeds {limit:g} for "
            f"{names}. Add the codes to their dimension's `exclude`, or raise `max_correlation`"
        )
