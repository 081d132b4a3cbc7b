"""Pooling, against the Cox model of all rows, EvidenceSynthesis, statsmodels and a known truth."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.meta_analysis import combine_effects

from hdps_duck.network.meta_analysis import Estimates, Likelihoods
from hdps_duck.numerics.cox import fit_cox
from hdps_duck.numerics.intervals import sandwich
from hdps_duck.numerics.profiles import GRID, exact_profile, fitted_profile
from validation.pooling import WORLDS, performance


def patients(seed, size=400, risk=0.05):
    """Time, event and treatment, with ties."""
    random = np.random.default_rng(seed)
    treated = random.random(size) < 0.4
    return random.integers(1, 40, size) * 1.0, random.random(size) < risk * (1 + treated), treated


def test_a_profile_is_the_partial_likelihood_with_any_regressors_at_their_best():
    time, event, treated = patients(1, risk=0.1)
    strata, age = np.arange(400) % 7, np.sin(np.arange(400.0))[:, None]
    plain = exact_profile(time, event, treated, np.ones(400), strata, None)
    model = PHReg(time, treated[:, None] * 1.0, event, strata=strata, ties="efron")
    theirs = np.array([model.loglike(np.array([point])) for point in GRID])
    np.testing.assert_allclose(plain.log_likelihood, theirs - theirs.max(), atol=1e-8)
    np.testing.assert_allclose(plain.slope, [model.score(np.array([point]))[0] for point in GRID], atol=1e-8)
    adjusted = Likelihoods([exact_profile(time, event, treated, np.ones(400), None, age)]).fixed([0])
    whole = PHReg(time, np.column_stack([treated, age]), event, ties="efron").fit()
    assert (adjusted.estimate, adjusted.std_error) == pytest.approx((whole.params[0], whole.bse[0]), rel=0.02)


@pytest.mark.parametrize(("risk", "is_exact"), [(0.005, True), (0.04, False)])
def test_pooled_profiles_give_the_cox_model_of_all_rows(risk, is_exact):
    sites, profiles = [patients(seed, risk=risk) for seed in range(8)], []
    for time, event, treated in sites:
        if is_exact:
            profiles.append(exact_profile(time, event, treated, np.ones(400), None, None))
        else:
            fit, events = (
                fit_cox(time, event, treated, np.ones(400)),
                (event[treated].sum(), event[~treated].sum()),
            )
            profiles.append(fitted_profile(fit.log_hazard_ratio, fit.model_variance() ** 0.5, *events))
    assert is_exact == any(
        not event[treated].any() or not event[~treated].any() for _, event, treated in sites
    )
    time, event, treated = map(np.concatenate, zip(*sites, strict=True))
    whole = PHReg(time, treated[:, None] * 1.0, event, strata=np.repeat(range(8), 400), ties="efron").fit()
    pooled = Likelihoods(profiles).fixed(range(8))
    assert pooled.estimate == pytest.approx(whole.params[0], abs=1e-4 if is_exact else 2e-3)
    assert pooled.std_error == pytest.approx(whole.bse[0], rel=0.03)


def test_weights_keep_their_robust_variance():
    """The events have heavy weights, so the variance is far above what the weights alone would suggest."""
    time, event, treated = patients(3, 4000, risk=0.05)
    weights = np.where(event, 4.0, 1.0) * np.where(treated, 30, 1)
    fit = fit_cox(time, event, treated, weights)
    pooled = Likelihoods([exact_profile(time, event, treated, weights, None, None, sandwich)]).fixed([0])
    assert pooled.estimate == pytest.approx(fit.log_hazard_ratio, abs=1e-3)
    assert pooled.std_error == pytest.approx(sandwich(fit.influence()) ** 0.5, rel=0.02)


def test_large_sites_pool_as_their_estimates_do():
    values, errors = np.array([0.1, 0.25, -0.05, 0.12]), np.array([0.02, 0.05, 0.04, 0.01])
    theirs, everyone = combine_effects(values, errors**2), range(4)
    profiles = Likelihoods([fitted_profile(*each, 5000, 5000) for each in zip(values, errors, strict=True)])
    for evidence in (profiles, Estimates(values, errors)):
        fixed, spread = evidence.fixed(everyone), evidence.heterogeneity(everyone)
        assert (fixed.estimate, fixed.std_error) == pytest.approx(
            (theirs.mean_effect_fe, theirs.sd_eff_w_fe), rel=3e-3
        )
        assert (spread.q, spread.i_squared) == pytest.approx((theirs.q, theirs.i2), rel=3e-3)
    # With normal likelihoods, the posterior can be summed without smoothing anything.
    means, taus = np.linspace(-2, 2, 2001)[:, None, None], np.linspace(0.0005, 2.5, 2500)[:, None]
    variances = taus**2 + errors**2
    logs = (
        -(np.log(variances) + (values - means) ** 2 / variances).sum(-1)
        - (means[..., 0] / 2) ** 2
        - (taus[:, 0] / 0.5) ** 2
    )
    shares = np.cumsum(np.exp(logs / 2).sum(1))
    limits = np.interp([0.025, 0.975], shares / shares[-1], means.ravel() + 0.001)
    found = profiles.random(everyone)
    assert [found.ci_lower, found.ci_upper] == pytest.approx(limits, abs=2e-3)


def test_no_event_in_an_arm_at_any_site_gives_no_estimate():
    time, event, treated = patients(1)
    evidence = Likelihoods(
        [
            exact_profile(time, own, treated, np.ones(400), None, None)
            for own in (event & treated, event & False)
        ]
    )
    assert "no event" in evidence.fixed([0, 1]).status and "no event" in evidence.random([0, 1]).status


def test_ten_sites_give_the_answers_stored_with_them(public_data):
    rows = pd.read_csv(public_data / "ten_sites" / "populations.csv.gz")
    evidence = Likelihoods(
        [
            exact_profile(
                own.time.to_numpy(float),
                own.y.to_numpy() > 0,
                own.x.to_numpy() > 0,
                np.ones(len(own)),
                own.stratumId.to_numpy(),
                None,
            )
            for _, own in rows.groupby("site")
        ]
    )
    fixed, random = evidence.fixed(range(10)), evidence.random(range(10))
    assert np.exp(fixed.estimate) == pytest.approx(2.914644, rel=1e-4)
    assert np.exp([fixed.ci_lower, fixed.ci_upper]) == pytest.approx([1.374313, 6.181116], rel=0.02)
    assert (random.estimate, random.tau) == pytest.approx(
        (1.0502, 0.4252), abs=0.03
    )  # those are from a Markov chain


@pytest.mark.slow
@pytest.mark.parametrize(("world", "pooling"), [(WORLDS[1], "fixed"), (WORLDS[7], "random")])
def test_pooled_intervals_cover_the_truth(world, pooling):
    assert performance(world, 200).coverage[pooling] >= 0.93
