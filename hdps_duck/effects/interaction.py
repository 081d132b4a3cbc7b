"""Whether an effect differs between subgroups that share no patient."""

from collections.abc import Sequence

import numpy as np

from hdps_duck.effects.intervals import linear_scale
from hdps_duck.effects.records import Effect


def interaction_p_value(effects: Sequence[Effect]) -> float:
    """The Wald test that the effects with an answer are equal, or NaN if there are not two of them."""
    from scipy.special import chdtrc

    answered = [effect for effect in effects if effect.status == "ok"]
    if len(answered) < 2:
        return float("nan")
    values = np.array([linear_scale(effect) for effect in answered])
    precision = np.array([effect.std_error for effect in answered]) ** -2
    chi_square = precision @ np.square(values - np.average(values, weights=precision))
    return float(chdtrc(len(answered) - 1, chi_square))
