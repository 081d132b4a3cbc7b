"""Learners, one to a file, each with scikit-learn's `fit` and `predict`. To add one, add it to LEARNERS."""

from importlib import import_module
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.methods.learners.learner import Learner
from hdps_duck.methods.learners.scikit_learn import Estimator
from hdps_duck.numerics.penalised.families import Family
from hdps_duck.study.analysis import Analysis

# The module and class of each name. A module is imported when its learner is first asked for.
LEARNERS = {
    "logistic": "regression.Regression",
    "linear": "regression.Regression",
    "lasso": "elastic_net.Lasso",
    "post_lasso": "elastic_net.PostLasso",
    "ridge": "elastic_net.Ridge",
    "elastic_net": "elastic_net.ElasticNet",
    "outcome_adaptive_lasso": "outcome_aware.OutcomeAdaptiveLasso",
    "group_lasso": "outcome_aware.GroupLasso",
    "collaborative_lasso": "outcome_aware.CollaborativeLasso",
    "highly_adaptive_lasso": "highly_adaptive.HighlyAdaptiveLasso",
    "outcome_highly_adaptive_lasso": "highly_adaptive.OutcomeHighlyAdaptiveLasso",
    "principal_components": "regression.PrincipalComponents",
    "gradient_boosting": "trees.GradientBoosting",
    "random_forest": "trees.RandomForest",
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
