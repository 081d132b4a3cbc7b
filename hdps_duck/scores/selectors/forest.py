"""Selection by importance in a random forest of the outcome."""

from hdps_duck.arrays import Floats
from hdps_duck.sample import Sample
from hdps_duck.scores.learners.random_forest import RandomForest
from hdps_duck.scores.outcome_lasso import Response, with_treatment
from hdps_duck.scores.records import Design
from hdps_duck.study.analysis import Analysis


def forest_importance(design: Design, sample: Sample, settings: Analysis) -> Floats:
    """Each flag's share of the fall in impurity, in a forest that also has treatment and the predefined."""
    response, design = Response.of(sample.outcome, sample.treated), with_treatment(design, sample.treated)
    weights = response.weights if response.family == "poisson" else None
    forest = RandomForest(settings, response.family).fit(design, response.y, weights)
    return forest.fitted_.feature_importances_[design.predefined.shape[1] :]
