"""Each patient's effect from a causal forest (Athey, Tibshirani and Wager 2019), through EconML."""

import numpy as np

from hdps_duck.arrays import Bools, Floats

TREES = 200
MOST_PATIENTS = 20_000  # in one tree


def causal_forest(
    matrix: Floats, treated: Bools, response: Floats, score: Floats, marginal: Floats, test: Bools, seed: int
) -> Floats:
    """Grown on the other rows, after centring treatment by its score and the outcome by its expectation."""
    from econml.grf import CausalForest

    train = ~test
    share = min(0.45, MOST_PATIENTS / train.sum())
    forest = CausalForest(
        TREES,
        min_samples_leaf=20,
        max_samples=share,
        max_features=min(matrix.shape[1], int(np.sqrt(matrix.shape[1])) + 20),
        n_jobs=1,
        random_state=seed,
    )
    forest.fit(matrix[train], (treated - score)[train], (response - marginal)[train])
    return forest.predict(matrix[test]).ravel()
