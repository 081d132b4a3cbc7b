"""Any scikit-learn estimator as a learner."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.methods.learners.learner import Learner, Training
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.penalised.families import Family
from hdps_duck.study.analysis import Analysis, learner_name

MAX_DENSE_CELLS = 400_000_000


def dense_matrix(design: Design) -> np.ndarray:
    """The predefined columns and then the flags. A design without any column gives one column of zeros."""
    (patients, first), width = design.predefined.shape, len(design.names)
    if patients * width > MAX_DENSE_CELLS:
        raise NotEstimable(
            f"this learner needs a dense matrix of {patients:,} by {width:,}, and the limit is "
            f"{MAX_DENSE_CELLS:,} cells: lower `k`"
        )
    matrix = np.zeros((patients, max(width, 1)))
    matrix[:, :first] = design.predefined
    rows, columns = design.flags.nonzero()
    matrix[rows, first + columns] = 1
    return matrix


class Estimator(Learner):
    """A copy of the estimator is fitted, on a sparse matrix if it takes one.

    A `random_state` that was left at None follows the seed.
    """

    is_flexible = True
    pools = ThreadpoolController()  # these include the threads of scikit-learn, which is loaded by now

    def __init__(self, settings: Analysis, family: Family = "binomial", estimator: Any = None) -> None:
        super().__init__(settings, family)
        self.estimator = estimator

    def phrase(self) -> str:
        return super().phrase() if self.estimator is None else f"a {learner_name(self.estimator).strip('<>')}"

    def _unfitted(self, data: Training) -> Any:
        """The estimator to fit to these patients."""
        name = learner_name(self.estimator)
        if isinstance(self.estimator, str):
            raise InputError(f"{name} stands for an estimator that was passed from Python. Pass it again.")
        needed = "predict_proba" if self.family == "binomial" else "predict"
        if not hasattr(self.estimator, needed):
            raise InputError(f"{name} has no `{needed}`. Pass a classifier that gives probabilities.")
        if self.family != "binomial" and get_tags(self.estimator).estimator_type == "classifier":
            raise InputError(f"outcome_model: {name} is a classifier. This outcome needs a regressor.")
        if data.weights is not None and not has_fit_parameter(self.estimator, "sample_weight"):
            raise InputError(
                f"outcome_model: {name} takes no `sample_weight`, which a censored outcome needs."
            )
        return clone(self.estimator)

    def _fit(self, data: Training) -> None:
        if np.ptp(data.y) == 0:
            raise NotEstimable("too few events or patients to fit a learner in every fold")
        self.fitted_ = self._unfitted(data)
        unseeded = [
            name
            for name, value in self.fitted_.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self.fitted_.set_params(**dict.fromkeys(unseeded, self.settings.seed % 2**32))
        weights = {} if data.weights is None else {"sample_weight": data.weights}
        self.fitted_.fit(self._matrix(data.design), data.y, **weights)
        # A forest grows the same trees on any number of threads, but adds them up in any order.
        self.fitted_.set_params(
            **{name: None for name in self.fitted_.get_params() if name.endswith("n_jobs")}
        )

    def _predict(self, design: Design) -> Floats:
        if self.family == "binomial":
            return self.fitted_.predict_proba(self._matrix(design))[:, 1].astype(np.float64)
        return self.fitted_.predict(self._matrix(design)).astype(np.float64)

    def _matrix(self, design: Design) -> Any:
        # A pipeline's tags cannot tell whether its steps, such as centring, take a sparse matrix.
        takes_sparse = get_tags(self.fitted_).input_tags.sparse and not hasattr(self.fitted_, "steps")
        if not (takes_sparse and design.flags.shape[1]):
            return dense_matrix(design)
        matrix = hstack([csr_array(design.predefined), design.flags], format="csr", dtype=np.float64)
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        return matrix
