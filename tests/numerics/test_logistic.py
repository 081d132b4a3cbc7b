import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csc_array
from threadpoolctl import threadpool_info, threadpool_limits

from hdps_duck.covariates.selection import refuse_leaks
from hdps_duck.errors import NotEstimable
from hdps_duck.methods.propensity import fit_propensity
from hdps_duck.numerics.design import Design, encode
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.study.analysis import Analysis


def design_of(dense, flags):
    names = [f"x{i}" for i in range(dense.shape[1])] + [f"f{i}" for i in range(flags.shape[1])]
    return Design(dense, csc_array(flags), tuple(names))


def patients(seed, n=5000, p=30):
    random = np.random.default_rng(seed)
    year = random.integers(2007, 2020, n).astype(float)
    dense = np.column_stack([random.normal(60, 10, n), year, year**2])
    flags = random.random((n, p)) < random.uniform(0.01, 0.4, p)
    linear = 0.05 * (dense[:, 0] - 60) + 0.02 * (year - 2013) ** 2 + flags @ random.normal(0, 0.5, p)
    return dense, flags, random.random(n) < 1 / (1 + np.exp(-linear))


def glm(dense, flags, treated, **options):
    columns = np.column_stack([np.ones(len(dense)), dense - dense.mean(axis=0), flags])
    return sm.GLM(treated.astype(float), columns, sm.families.Binomial(), **options).fit(tol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_statsmodels(seed):
    dense, flags, treated = patients(seed)
    design, expected = design_of(dense, flags), glm(dense, flags, treated)
    fit = fit_logistic(design, treated)
    np.testing.assert_allclose(fit.fitted, expected.fittedvalues, atol=1e-8)
    np.testing.assert_allclose(fit.coefficients, expected.params[1:], rtol=1e-5)
    np.testing.assert_allclose(fit.predict(design), fit.fitted, atol=1e-9)


def test_weights_count_as_repeats_and_a_start_changes_nothing():
    dense, flags, treated = patients(3)
    weights = np.random.default_rng(0).poisson(1, len(treated)).astype(float)
    fit = fit_logistic(design_of(dense, flags), treated, weights, start=np.r_[0, 0, 0, np.ones(30)])
    expected = glm(dense, flags, treated, freq_weights=weights)
    np.testing.assert_allclose(fit.fitted, expected.fittedvalues, atol=1e-8)


def test_later_collinear_columns_are_dropped_and_listed():
    dense, flags, treated = patients(4, p=4)
    flags[:, 1] &= ~flags[:, 0]
    dense = np.column_stack([dense, flags[:, 3], np.full(len(dense), 0.1)])
    flags = np.column_stack([flags, flags[:, 0] | flags[:, 1], ~flags[:, 2]])
    propensity = fit_propensity(design_of(dense, flags), treated, Analysis())
    assert propensity.collinear == ("x4", "f3", "f4", "f5")
    expected = glm(dense[:, :4], flags[:, :3], treated)
    np.testing.assert_allclose(propensity.score, expected.fittedvalues, atol=1e-8)


@pytest.mark.parametrize("nested", [False, True])
def test_a_covariate_of_one_arm_only_converges_to_the_fit_without_its_patients(nested):
    dense, flags, treated = patients(5)
    rare = np.zeros(len(treated), bool)
    rare[np.flatnonzero(treated & ~flags[:, 0])[:12]] = True
    extra = rare | flags[:, 0] if nested else rare
    fit = fit_logistic(design_of(dense, np.column_stack([flags, extra])), treated)
    expected = glm(dense[~rare], flags[~rare], treated[~rare])
    np.testing.assert_allclose(fit.fitted[~rare], expected.fittedvalues, atol=1e-7)
    assert fit.fitted[rare].min() > 1 - 1e-6


def test_complete_separation_is_named():
    dense, flags, _ = patients(6, n=500)
    with pytest.raises(NotEstimable, match=r"complete separation.*smaller `k`"):
        fit_propensity(design_of(dense, flags), dense[:, 0] > 60, Analysis())


def test_more_columns_than_the_smaller_arm_can_bear():
    dense, flags, _ = patients(7, n=500)
    with pytest.raises(NotEstimable, match=r"33 columns.*smaller `k`, at most a third"):
        fit_propensity(design_of(dense, flags), np.arange(500) < 30, Analysis())


def test_without_columns_the_score_is_the_share():
    fit = fit_logistic(design_of(np.empty((10, 0)), np.empty((10, 0), bool)), np.arange(10) < 3)
    np.testing.assert_allclose(fit.fitted, 0.3)


def test_the_leakage_stop_follows_the_correlation_in_either_direction():
    dense, flags, treated = patients(8, p=3)
    flags[:, 1] |= ~treated
    correlation = abs(np.corrcoef(flags[:, 1], treated)[0, 1])
    refuse_leaks(design_of(dense, flags), treated, correlation + 1e-6)
    with pytest.raises(NotEstimable, match=r"for f1\. .*exclude"):
        refuse_leaks(design_of(dense, flags), treated, correlation - 1e-6)


def test_missing_values_get_a_level_or_the_median_and_an_indicator():
    frame = pd.DataFrame({"bmi": [20, np.nan, 30, 22], "sex": pd.Categorical(["F", "M", None, "F"])})
    matrix, names = encode(frame)
    assert names == ("bmi", "bmi: (missing)", "sex: M", "sex: (missing)")
    assert matrix.tolist() == [[20, 0, 0, 0], [22, 1, 1, 0], [30, 0, 0, 1], [22, 0, 0, 0]]


@pytest.mark.parametrize("flag_count", [5, 60])
def test_many_blocks_give_the_same_fit_on_any_number_of_threads(flag_count):
    dense, flags, treated = patients(7, n=40_000, p=flag_count)
    fits = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            fits.append(fit_logistic(design_of(dense, flags), treated).fitted)
            assert {pool["num_threads"] for pool in threadpool_info()} == {threads}
    np.testing.assert_array_equal(*fits)
    np.testing.assert_allclose(fits[0], glm(dense, flags, treated).fittedvalues, atol=1e-8)


def test_a_model_cannot_change_the_covariates_that_it_shares():
    frame = pd.DataFrame(np.ones((3, 2), order="F"), columns=["age", "year"], copy=False)
    with pytest.raises(ValueError, match="read-only"):
        encode(frame)[0][0, 0] = 2
