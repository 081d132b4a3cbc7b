"""Learners, one to a file, each with scikit-learn's `fit` and `predict`. To add one, add it to LEARNERS."""

from importlib import import_module
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.scores.learners.base import Learner
from hdps_duck.scores.learners.estimator import Estimator
from hdps_duck.scores.penalised.families import Family
from hdps_duck.study.analysis import Analysis

# The module and class of each name. A module is imported when its learner is first asked for.
LEARNERS = {
    "logistic": "regression.Regression",
    "linear": "regression.Regression",
    "lasso": "elastic_net.Lasso",
    "post_lasso": "post_lasso.PostLasso",
    "ridge": "elastic_net.Ridge",
    "elastic_net": "elastic_net.ElasticNet",
    "outcome_adaptive_lasso": "outcome_adaptive.OutcomeAdaptiveLasso",
    "group_lasso": "group_lasso.GroupLasso",
    "collaborative_lasso": "collaborative_lasso.CollaborativeLasso",
    "highly_adaptive_lasso": "highly_adaptive.HighlyAdaptiveLasso",
    "outcome_highly_adaptive_lasso": "highly_adaptive.OutcomeHighlyAdaptiveLasso",
    "principal_components": "principal_components.PrincipalComponents",
    "gradient_boosting": "gradient_boosting.GradientBoosting",
    "random_forest": "random_forest.RandomForest",
    "super_learner": "super_learner.SuperLearner",
}


def make_learner(choice: Any, settings: Analysis, family: Family = "binomial") -> Learner:
    """An unfitted learner, from a name or a scikit-learn estimator."""
    if not isinstance(choice, str):
        return Estimator(settings, family, choice)
    if choice not in LEARNERS:
        raise InputError(f"{choice} stands for an estimator that was passed from Python. Pass it again.")
    module, name = LEARNERS[choice].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)(settings, family)
