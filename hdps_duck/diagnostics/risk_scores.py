"""How well a disease risk score carries over to the concurrent cohort."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc
from scipy.stats import rankdata

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.diagnostics.prediction import CalibrationGroups
from hdps_duck.effects.intervals import Z95
from hdps_duck.effects.mantel_haenszel import common_odds_ratio
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.odds import expit, logit

DRY_RUNS = 200


def c_statistic_interval(score: Floats, response: Bools) -> tuple[float, float, float]:
    """The C-statistic and its 95% interval by the method of DeLong et al., as in R's pROC."""
    if min(response.sum(), (~response).sum()) < 2:
        return np.nan, np.nan, np.nan
    ranks = rankdata(score)
    cases, others = ((ranks[rows] - rankdata(score[rows])) / (~rows).sum() for rows in (response, ~response))
    margin = Z95 * np.sqrt(cases.var(ddof=1) / len(cases) + others.var(ddof=1) / len(others))
    return cases.mean(), max(cases.mean() - margin, 0), min(cases.mean() + margin, 1)


def hosmer_lemeshow(groups: CalibrationGroups) -> tuple[float, float]:
    """The statistic and its p-value. The score was fitted elsewhere, so no degree of freedom is spent."""
    expected = groups.patients * groups.predicted
    statistic = float(np.sum((groups.observed - expected) ** 2 / (expected * (1 - groups.predicted))))
    return statistic, float(chdtrc(len(expected), statistic))


def pseudo_exposures(propensity: Floats, treated: Bools, seed: int) -> list[Bools]:
    """Draws of a sham treatment among the comparator's patients, for Hansen's dry run.

    Their odds of it are proportional to their odds of the real one, and it is as common.
    """
    odds, random = logit(propensity[~treated]), np.random.default_rng(seed)
    shift = brentq(lambda offset: expit(odds + offset).mean() - treated.mean(), -80, 80)
    chance = expit(odds + shift)
    return [random.random(len(odds)) < chance for _ in range(DRY_RUNS)]


def dry_run(events: Bools, strata: Ints, draws: Sequence[Bools]) -> tuple[float, float, float]:
    """The sham treatment's stratified odds ratio, which is 1 without confounding.

    Returns its geometric mean and its 2.5th and 97.5th percentiles over the draws, if all have one.
    """
    with suppress(NotEstimable):
        if draws:
            ratios = np.log([common_odds_ratio(events, draw, strata).estimate for draw in draws])
            mean, lower, upper = np.exp([ratios.mean(), *np.quantile(ratios, [0.025, 0.975])])
            return mean, lower, upper
    return np.nan, np.nan, np.nan
