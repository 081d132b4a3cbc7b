"""One finished analysis of one sample, as the diagnostics and the result tables read it."""

from dataclasses import dataclass

import pandas as pd

from hdps_duck.effects.records import Adjustment, Effect, Heterogeneity
from hdps_duck.scores.records import Propensity
from hdps_duck.study.analysis import Analysis


@dataclass(frozen=True)
class Fit:
    """Whatever an analysis did not reach is None, and its effects carry the reason as their status."""

    name: str  # crude, predefined, hdps or a sensitivity name
    settings: Analysis
    covariates: pd.DataFrame  # the rows of the ranking that entered the model
    propensity: Propensity | None  # None in the crude analysis too
    adjustment: Adjustment | None
    effects: tuple[Effect, ...]
    heterogeneity: Heterogeneity | None = None  # from a causal forest or an X-learner
