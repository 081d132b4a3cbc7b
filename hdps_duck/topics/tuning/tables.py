"""The result tables that state what each analysis of a sample did and found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit


def _coefficients(fits: Sequence[Fit]) -> pd.DataFrame:
    rows = [
        (fit.name, term, coefficient, term in fit.propensity.collinear)
        for fit in fits
        if fit.propensity
        for term, coefficient in (
            *fit.propensity.coefficients.items(),
            *dict.fromkeys(fit.propensity.collinear, np.nan).items(),
        )
    ]
    return pd.DataFrame(rows, columns=["analysis", "term", "coefficient", "collinear"])


def _tuning(fits: Sequence[Fit]) -> pd.DataFrame:
    rows = [(fit.name, *item) for fit in fits if fit.propensity for item in fit.propensity.choices.items()]
    return pd.DataFrame(rows, columns=["analysis", "parameter", "value"])
