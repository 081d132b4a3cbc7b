"""Multiple imputation by chained equations.

scikit-learn's IterativeImputer and statsmodels' MICE treat categories as numbers, and neither draws a
category from its probabilities. Each model here is fitted under Bayesian-bootstrap weights, which carries
the uncertainty of its coefficients into the imputations.
"""

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.design import encode
from hdps_duck.numerics.survival import breslow
from hdps_duck.sample import Outcome

DONORS = 5


def incomplete(predefined: pd.DataFrame) -> list[str]:
    """The covariates that some patients have and others lack."""
    return [str(name) for name, values in predefined.items() if 0 < values.isna().sum() < len(values)]


def outcome_terms(outcome: Outcome, treated: Bools) -> Floats:
    """Treatment, outcome and their products. Time enters as the Nelson-Aalen cumulative hazard."""
    terms = [outcome.values]
    if outcome.time is not None:
        slot = np.unique(outcome.time, return_inverse=True)[1]
        terms.append(breslow(slot, outcome.values)[slot])
    if outcome.competing is not None:
        terms.append(outcome.competing.astype(np.float64))
    return np.column_stack([treated, *terms, *(term * treated for term in terms)])


def impute(predefined: pd.DataFrame, known: Floats, cycles: int, random: np.random.Generator) -> pd.DataFrame:
    """One completed copy. Each covariate is predicted from the others and from (n, q) known columns."""
    gaps = {name: predefined[name].isna().to_numpy() for name in incomplete(predefined)}
    completed = predefined.copy()
    for name, missing in gaps.items():
        completed.loc[missing, name] = random.choice(predefined[name][~missing].to_numpy(), missing.sum())
    for _ in range(cycles if len(gaps) > 1 else 1):
        for name, missing in gaps.items():
            x = _standardised(np.hstack([encode(completed.drop(columns=name))[0], known]))
            observed = predefined[name][~missing]
            draw = _draw_categories if isinstance(observed.dtype, pd.CategoricalDtype) else _draw_numbers
            completed.loc[missing, name] = draw(x[~missing], observed, x[missing], random)
    return completed


def _standardised(x: Floats) -> Floats:
    x -= x.mean(axis=0)
    sd = x.std(axis=0)
    x /= np.where(sd > 0, sd, 1)
    return x


def _draw_numbers(x: Floats, observed: pd.Series, wanted: Floats, random: np.random.Generator) -> np.ndarray:
    """Predictive mean matching: the value of a patient with nearly the same prediction."""
    from sklearn.linear_model import Ridge

    values = observed.to_numpy()
    predicted = Ridge().fit(x, values).predict(x)
    aims = Ridge().fit(x, values, random.exponential(size=len(x))).predict(wanted)
    donors = np.lexsort((random.random(len(x)), predicted.round(12)))
    ranked = predicted[donors].round(12)
    place = np.clip(np.searchsorted(ranked, aims), 1, len(x) - 1) if len(x) > 1 else np.zeros(len(aims), int)
    nearest = ranked[place - (aims - ranked[place - 1] < ranked[place] - aims)]
    # All who tie with the nearest are donors, or a model of a few categories would reuse the same five.
    first = np.maximum(np.searchsorted(ranked, nearest) - DONORS // 2, 0)
    end = np.minimum(np.searchsorted(ranked, nearest, side="right") + DONORS // 2, len(x))
    return values[donors[random.integers(first, end)]]


def _draw_categories(
    x: Floats, observed: pd.Series, wanted: Floats, random: np.random.Generator
) -> np.ndarray:
    """Multinomial logistic regression, with a light ridge that copes with separation."""
    from sklearn.linear_model import LogisticRegression

    codes, levels = pd.factorize(observed, sort=True)
    chances = np.ones((len(wanted), 1))
    if len(levels) > 1:
        model = LogisticRegression(max_iter=1000).fit(x, codes, random.exponential(size=len(x)))
        chances = model.predict_proba(wanted)
    drawn = (random.random((len(wanted), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return np.asarray(levels)[drawn]
