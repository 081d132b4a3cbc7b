"""Fixed and random effects over sites. Every ratio is on the log scale.

Hazard ratios are pooled from their likelihood profiles, as OHDSI's EvidenceSynthesis does, so a site counts
even if an arm has no event. Any other measure has only an estimate and an error, and statsmodels pools those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import fft, optimize, stats
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import Z95
from hdps_duck.numerics.profiles import GRID, Profile

# EvidenceSynthesis's priors: the mean is normal, and the standard deviation between sites is half-normal.
MEAN_PRIOR_SD, TAU_PRIOR_SD = 2.0, 0.5
# The values of tau that are summed over. They lie closer near 0, where precise sites can tell them apart.
_TAU_EDGES = 5 * TAU_PRIOR_SD * np.linspace(0, 1, 61) ** 2.5
_TAUS = (_TAU_EDGES[1:] + _TAU_EDGES[:-1]) / 2
_REACH = 16.0  # likelihoods are smoothed out to here, which is far beyond any mean that the prior allows
_NOISE = 1e-12  # of a Fourier transform, relative to the peak of a likelihood
NO_ESTIMATE = "one of the arms has no event at any of these sites, or next to none"


@dataclass(frozen=True)
class Pooled:
    """One pooled estimate with its 95% interval. Without an answer the numbers are NaN."""

    estimate: float = math.nan
    ci_lower: float = math.nan
    ci_upper: float = math.nan
    std_error: float = math.nan
    tau: float = math.nan  # the standard deviation of the sites' true effects
    status: str = "ok"


@dataclass(frozen=True)
class Heterogeneity:
    """Cochran's Q, or its likelihood-ratio form, on one degree of freedom less than there are sites."""

    q: float = math.nan
    p_heterogeneity: float = math.nan
    i_squared: float = math.nan

    @classmethod
    def of(cls, q: float, sites: int) -> "Heterogeneity":
        if sites < 2:
            return cls()
        q = max(q, 0.0)
        return cls(q, float(stats.chi2.sf(q, sites - 1)), max(1 - (sites - 1) / q, 0.0) if q else 0.0)


class Evidence(Protocol):
    """What some sites say of one effect. `sites` are the positions of those to pool."""

    def fixed(self, sites: Sequence[int]) -> Pooled: ...

    def random(self, sites: Sequence[int]) -> Pooled: ...

    def heterogeneity(self, sites: Sequence[int]) -> Heterogeneity: ...


class Likelihoods:
    """The `Evidence` of likelihood profiles."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        self._values = np.array([each.log_likelihood for each in profiles])
        self._slopes = np.array([each.slope for each in profiles])
        self._smoothed: dict[int, Floats] = {}

    def fixed(self, sites: Sequence[int]) -> Pooled:
        """The maximum of the summed profiles, with its likelihood-ratio interval."""
        curve = self._curve(sites)
        if not -GRID[-1] < (peak := _peak(curve)) < GRID[-1]:
            return Pooled(status=NO_ESTIMATE)
        lowest = curve(peak) - Z95**2 / 2 * self._dispersion(sites, peak)
        lower, upper = (
            optimize.brentq(lambda x: _extended(curve, x) - lowest, peak, far)
            if _extended(curve, far) < lowest
            else far * math.inf
            for far in (-_REACH, _REACH)
        )
        return Pooled(peak, lower, upper, (upper - lower) / (2 * Z95))

    def random(self, sites: Sequence[int]) -> Pooled:
        """The posterior of the mean of normally distributed effects, by summing over a grid of it and tau."""
        if (fixed := self.fixed(sites)).status != "ok":
            return fixed
        means = self._means[np.abs(self._means) <= _REACH / 2]
        logs = sum(self._marginal(site) for site in sites) + stats.norm.logpdf(means, scale=MEAN_PRIOR_SD)
        logs = logs + (np.log(np.diff(_TAU_EDGES)) + stats.norm.logpdf(_TAUS, scale=TAU_PRIOR_SD))[:, None]
        posterior = np.exp(logs - logs.max())
        of_mean, of_tau = (posterior.sum(axis) / posterior.sum() for axis in (0, 1))
        estimate = float(of_mean @ means)
        lower, upper = np.interp([0.025, 0.975], of_mean.cumsum() - of_mean / 2, means).tolist()
        tau = float(np.interp(0.5, of_tau.cumsum(), _TAU_EDGES[1:]))
        return Pooled(estimate, lower, upper, (upper - lower) / (2 * Z95), tau)

    def heterogeneity(self, sites: Sequence[int]) -> Heterogeneity:
        """Twice what the log likelihood gains if each site may have its own effect."""
        curves = [self._curve([site]) for site in sites if np.ptp(self._values[site]) > 0]
        peak = _peak(self._curve(sites))
        gain = sum(curve(_peak(curve)) - curve(peak) for curve in curves)
        return Heterogeneity.of(2 * float(gain) / self._dispersion(sites, peak), len(curves))

    def _curve(self, sites: Sequence[int]) -> CubicHermiteSpline:
        return CubicHermiteSpline(GRID, self._values[list(sites)].sum(0), self._slopes[list(sites)].sum(0))

    def _dispersion(self, sites: Sequence[int], at: float) -> float:
        """The sandwich's variance over the likelihood's own. Few events may not make it less than 1."""
        variance = information = 0.0
        for site in sites:
            own = max(-float(self._curve([site])(at, 2)), 0.0)
            given = self._profiles[site].slope_variance
            known = ~np.isnan(given)
            variance += float(CubicSpline(GRID[known], given[known])(at)) if known.sum() > 1 else own
            information += own
        return max(variance / information, 1.0) if information > 0 else 1.0

    @cached_property
    def _whole_dispersion(self) -> float:
        everyone = range(len(self._profiles))
        return self._dispersion(everyone, _peak(self._curve(everyone)))

    @cached_property
    def _means(self) -> Floats:
        """An even grid, with a few points to each standard error of the pooled estimate."""
        whole = self._curve(range(len(self._profiles)))
        needed = 2 * _REACH * 2 * math.sqrt(max(-whole(_peak(whole), 2), 1))
        points = 2 ** int(np.clip(math.ceil(math.log2(needed)), 10, 15))
        return np.linspace(-_REACH, _REACH, points, endpoint=False)

    def _marginal(self, site: int) -> Floats:
        """(taus, means): the log likelihood of a site whose own effect is drawn around the mean."""
        if site not in self._smoothed:
            logs = _extended(self._curve([site]), self._means) / self._whole_dispersion
            frequencies = 2 * np.pi * fft.rfftfreq(len(logs), self._means[1] - self._means[0])
            normals = np.exp(-np.square(np.outer(_TAUS, frequencies)) / 2)
            smoothed = fft.irfft(fft.rfft(np.exp(logs - logs.max())) * normals)[
                :, np.abs(self._means) <= _REACH / 2
            ]
            self._smoothed[site] = np.where(smoothed > _NOISE, np.log(np.maximum(smoothed, _NOISE)), -1e6)
        return self._smoothed[site]


def _peak(curve: CubicHermiteSpline) -> float:
    """Where a concave curve is highest. That is an end of the grid if it rises or falls throughout."""
    first, last = curve(GRID[[0, -1]], 1)
    if first <= _NOISE or last >= -_NOISE:
        return float(GRID[0 if first <= _NOISE else -1])
    return float(optimize.brentq(lambda x: curve(x, 1), GRID[0], GRID[-1]))


def _extended(curve: CubicHermiteSpline, points: Floats | float) -> Floats:
    """Beyond the grid a profile is as good as straight. It cannot rise there by more than its slope."""
    inside = np.clip(points, GRID[0], GRID[-1])
    rise = curve(inside, 1) * (points - inside)
    return curve(inside) + np.minimum(rise, np.abs(curve(inside, 1)))


class Estimates:
    """The `Evidence` of estimates and their standard errors."""

    def __init__(self, values: Floats, std_errors: Floats) -> None:
        self._values, self._variances = values, np.square(std_errors)

    def fixed(self, sites: Sequence[int]) -> Pooled:
        """Weighted by the inverse of each variance."""
        weights = 1 / self._variances[list(sites)]
        return _wald(weights @ self._values[list(sites)] / weights.sum(), weights.sum() ** -0.5, Z95)

    def random(self, sites: Sequence[int]) -> Pooled:
        """Paule and Mandel's tau, and Knapp and Hartung's interval, but no narrower than with tau known."""
        from statsmodels.stats.meta_analysis import combine_effects

        if len(sites) < 2:
            return Pooled(status="it takes two sites")
        with np.errstate(all="ignore"):
            found = combine_effects(self._values[list(sites)], self._variances[list(sites)], method_re="pm")
        error = math.sqrt(max(found.var_eff_w_re, found.var_hksj_re))
        pooled = _wald(found.mean_effect_re, error, float(stats.t.ppf(0.975, len(sites) - 1)))
        return replace(pooled, tau=math.sqrt(max(found.tau2, 0)))

    def heterogeneity(self, sites: Sequence[int]) -> Heterogeneity:
        squares = np.square(self._values - self.fixed(sites).estimate) / self._variances
        return Heterogeneity.of(float(squares[list(sites)].sum()), len(sites))


def _wald(value: float, error: float, quantile: float) -> Pooled:
    return Pooled(float(value), value - quantile * error, value + quantile * error, quantile * error / Z95)
