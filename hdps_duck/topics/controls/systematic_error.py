"""Empirical calibration (Schuemie and others, 2014 and 2018). Every ratio is on the log scale."""

import math
from dataclasses import dataclass

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import Z95

MANY = 30  # with fewer negative controls, a null that is taken as known covers under 93%
WIDEST = 20.0  # a bound beyond this log ratio is infinite


@dataclass(frozen=True)
class ErrorModel:
    """Systematic error: an estimate is normal, with a mean and an SD that are linear in the true effect."""

    mean: float
    sd: float
    mean_slope: float = 1.0
    sd_slope: float = 0.0

    @property
    def expected_absolute_error(self) -> float:
        """The expected size of the error when the truth is no effect: the mean of a folded normal."""
        if self.sd == 0:
            return abs(self.mean)
        ratio = self.mean / self.sd / math.sqrt(2)
        return self.sd * math.sqrt(2 / math.pi) * math.exp(-ratio * ratio) + self.mean * math.erf(ratio)

    def surprise(self, estimate: float, std_error: float, truth: float) -> float:
        """The z-score of an estimate, under systematic and sampling error together."""
        sd = max(self.sd + self.sd_slope * abs(truth), 0.0)
        return (estimate - self.mean - self.mean_slope * truth) / math.hypot(sd, std_error)

    def p_value(self, estimate: float, std_error: float, controls: int = MANY) -> float:
        """The two-sided p-value of no effect, if the model was fitted to that many negative controls."""
        from scipy.special import stdtr

        z = abs(self.surprise(estimate, std_error, 0.0))
        if controls >= MANY:
            return math.erfc(z / math.sqrt(2))
        return float(2 * stdtr(controls - 1, -z / _widening(controls)))

    def calibrate(
        self, estimate: float, std_error: float, controls: int = MANY
    ) -> tuple[float, float, float]:
        """The truth that the estimate points to, and the lowest and highest that it does not reject."""
        from scipy.optimize import brentq

        if self.mean_slope <= 0:
            raise NotEstimable("the estimates of the positive controls do not rise with the truth")
        centre = (estimate - self.mean) / self.mean_slope

        def excess(truth: float) -> float:
            return abs(self.surprise(estimate, std_error, truth)) - critical_z(controls)

        lower, upper = (
            brentq(excess, centre, centre + reach) if excess(centre + reach) > 0 else reach * math.inf
            for reach in (-WIDEST, WIDEST)
        )
        return centre, lower, upper


def critical_z(controls: int) -> float:
    """The z-score at which the calibrated p-value is 0.05."""
    from scipy.special import stdtrit

    if controls < 2:
        return math.nan
    return Z95 if controls >= MANY else float(stdtrit(controls - 1, 0.975)) * _widening(controls)


def _widening(controls: int) -> float:
    """A normal sample's next value, in maximum-likelihood SDs from its mean, is this times Student's t."""
    return math.sqrt((controls + 1) / (controls - 1))


def fit_null(estimates: Floats, std_errors: Floats) -> ErrorModel:
    """The maximum-likelihood distribution of the systematic error of negative controls."""
    (mean,), (sd,) = _fit(estimates, std_errors, np.ones((len(estimates), 1)))
    return ErrorModel(mean, sd)


def fit_error_model(estimates: Floats, std_errors: Floats, truths: Floats) -> ErrorModel:
    """The maximum-likelihood model of systematic error, from negative and positive controls together."""
    top = float(truths.max())
    means, sds = _fit(estimates, std_errors, np.column_stack([1 - truths / top, truths / top]))
    return ErrorModel(means[0], sds[0], (means[1] - means[0]) / top, (sds[1] - sds[0]) / top)


def _fit(estimates: Floats, std_errors: Floats, mix: Floats) -> tuple[list[float], list[float]]:
    """The means and SDs at the ends of a line, along which `mix` places each control."""
    from scipy.optimize import minimize

    def profile(sds: Floats) -> tuple[float, np.ndarray]:
        spread = np.hypot(mix @ np.abs(sds), std_errors)
        means = np.linalg.lstsq(mix / spread[:, None], estimates / spread, rcond=None)[0]
        return np.log(spread).sum() + np.square((estimates - mix @ means) / spread).sum() / 2, means

    # The likelihood can have a second peak at an SD of 0, so the search starts from the best of a grid.
    start = min((np.full(mix.shape[1], sd) for sd in np.geomspace(0.001, 3, 40)), key=lambda x: profile(x)[0])
    options = {"xatol": 1e-8, "fatol": 1e-12, "maxiter": 2000}
    sds = np.abs(minimize(lambda x: profile(x)[0], start, method="Nelder-Mead", options=options).x).round(7)
    return profile(sds)[1].tolist(), sds.tolist()
