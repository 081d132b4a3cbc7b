"""The highly adaptive lasso (Benkeser and van der Laan 2016), and its outcome-adaptive form (Ju 2020)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csc_array, hstack

from hdps_duck.methods.learners.learner import Learner, Training
from hdps_duck.methods.learners.outcome_lasso import Response
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design, column_spreads
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import PenalisedModel, cross_validate, linear_predictor

KNOTS = np.arange(1, 10) / 10  # the quantiles at which a predefined number may step
PREDICTIVE_MAIN = 2.5  # a z-score above the usual 2, since every fold gives an instrument another chance
PREDICTIVE_PRODUCT = 3.5  # higher still, or instruments come in on the many products that are tried
FEWEST = 10  # patients must have a product, and as many must have each of its two parts without the other


@dataclass(frozen=True)
class Basis:
    """Indicators (steps in the predefined columns, then the flags), and products of two of them."""

    columns: Ints  # the predefined column of each step
    knots: Floats  # the value that the column exceeds where the step is 1
    pairs: Ints  # (2, functions) the two indicators of each function; the same one twice for a main term

    @classmethod
    def of(cls, design: Design, response: Response, limit: int) -> Self:
        """Up to `limit` functions, from the indicators that are most correlated with the response."""
        knots = [np.unique(np.quantile(x, [0, *KNOTS], method="lower")) for x in design.predefined.T]
        columns = np.repeat(np.arange(len(knots)), [len(each) for each in knots])
        basis = cls(columns, np.concatenate([[], *knots]), np.empty((2, 0), np.int64))
        single = basis._indicators(design)
        centred = response.weights * (response.y - np.average(response.y, weights=response.weights))
        spread = column_spreads(replace(design, flags=single))[len(knots) :]
        order = np.argsort(-np.round(np.abs(single.T @ centred) / spread, 6), kind="stable")
        main = order[np.isfinite(spread[order])][: limit // 2]

        leading = main[: int(np.sqrt(2 * (limit - len(main)))) + 1]
        numbers = single[:, leading].astype(np.float64)
        together, (later, earlier) = (numbers.T @ numbers).toarray(), np.tril_indices(len(leading), -1)
        shared, alone = together[later, earlier], np.diag(together)
        new = (shared >= FEWEST) & (shared <= np.minimum(alone[later], alone[earlier]) - FEWEST)
        products = np.array([leading[earlier[new]], leading[later[new]]])
        return replace(basis, pairs=np.hstack([np.array([main, main]), products])[:, :limit])

    def expand(self, design: Design) -> Design:
        """The design with the basis functions in place of its flags."""
        single = self._indicators(design)
        flags = csc_array(single[:, self.pairs[0]].multiply(single[:, self.pairs[1]]))
        names = design.names[: design.predefined.shape[1]] + tuple(map(str, self.pairs.T.tolist()))
        return Design(design.predefined, flags, names)

    def only(self, functions: Bools) -> Self:
        return replace(self, pairs=self.pairs[:, functions])

    def flags_in(self, design: Design) -> Bools:
        """Which of the design's flags have a part in any function."""
        return np.isin(np.arange(design.flags.shape[1]) + len(self.columns), self.pairs)

    def _indicators(self, design: Design) -> csc_array:
        return hstack(
            [csc_array(design.predefined[:, self.columns] > self.knots), design.flags], format="csc"
        )


class HighlyAdaptiveLasso(Learner):
    """A lasso on the basis, unstandardised, so that the penalty is on the fitted function's variation."""

    title = "the highly adaptive lasso on up to {max_basis:,} basis functions"
    reads = ("max_basis",)
    is_flexible = True

    def _basis(self, data: Training) -> tuple[Basis, Floats | float]:
        """The basis, and what each function's penalty is divided by."""
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        return Basis.of(data.design, Response(self.family, data.y, weights), self.settings.max_basis), 1.0

    def _fit(self, data: Training) -> None:
        basis, favour = self._basis(data)
        design, first = basis.expand(data.design), data.design.predefined.shape[1]
        factors = np.r_[np.zeros(first), 1 / (column_spreads(design)[first:] * favour)]
        folds = self.folds(data.y, self.settings.penalty_folds)
        path = cross_validate(
            PenalisedModel(design, data.y, self.family, factors=factors, folds=folds, weights=data.weights)
        )
        coefficients = path.coefficients[:, path.best]
        kept = coefficients[1 + first :] != 0
        self.basis_, self.coefficients_ = (
            basis.only(kept),
            coefficients[np.r_[np.ones(1 + first, bool), kept]],
        )
        self.used_ = self.basis_.flags_in(data.design)
        self.tuning_ |= {"basis functions": len(kept), "basis functions kept": int(kept.sum())}

    def _predict(self, design: Design) -> Floats:
        return families.mean(self.family, linear_predictor(self.basis_.expand(design), self.coefficients_))


class OutcomeHighlyAdaptive(HighlyAdaptiveLasso):
    """It keeps the functions that predict the outcome, and penalises the better predictors less."""

    title = "the outcome highly adaptive lasso on up to {max_basis:,} functions"
    serves_as = ("propensity",)
    is_outcome_aware = True

    def _basis(self, data: Training) -> tuple[Basis, Floats | float]:
        response = Response.of(data.known_outcome, data.y == 1)
        basis = Basis.of(data.design, response, self.settings.max_basis)
        design, main = basis.expand(data.design), basis.pairs[0] == basis.pairs[1]
        z = np.zeros(len(main)) if main.all() else self._outcome_lasso(data.with_design(design)).z
        # Among its products a confounder's effect is split many ways, and no part may be clear.
        z[main] = self._outcome_lasso(data.with_design(design.with_flags(main))).z
        size = z / column_spreads(design)[design.predefined.shape[1] :]
        predictive = z >= np.where(main, PREDICTIVE_MAIN, PREDICTIVE_PRODUCT)
        return basis.only(predictive), size[predictive]
