"""Selection by a lasso of the outcome on treatment, the predefined covariates and the flags."""

from hdps_duck.arrays import Floats
from hdps_duck.sample import Sample
from hdps_duck.scores.learners.base import POOLS
from hdps_duck.scores.outcome_lasso import fit_outcome_lasso
from hdps_duck.scores.records import Design
from hdps_duck.study.analysis import Analysis


def lasso_importance(design: Design, sample: Sample, settings: Analysis) -> Floats:
    """The z-score of each flag that the lasso keeps."""
    with POOLS.limit(limits=1):
        return fit_outcome_lasso(design, sample.treated, sample.outcome, settings).z
