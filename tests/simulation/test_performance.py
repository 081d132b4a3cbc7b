import numpy as np
import pandas as pd
import pytest

from hdps_duck.simulation.plasmode.replicates import METRICS, performance


def replicates(estimates, measure="mean_difference", truth=1.0, half_width=1.5):
    estimates = np.array(estimates, float)
    return pd.DataFrame(
        {
            "measure": measure,
            "truth": truth,
            "estimate": estimates,
            "ci_lower": estimates - half_width,
            "ci_upper": estimates + half_width,
            "std_error": 0.5,
            "status": np.where(np.isnan(estimates), "no events", "ok"),
        }
    )


def test_metrics_by_hand_leave_out_and_count_the_failures():
    row = performance(replicates([0, 1, 2, 5, np.nan]), ["measure"]).iloc[0]
    assert (row["replicates"], row["failed"], row["commonest_failure"]) == (4, 1, "no events")
    assert row["bias"] == (-1 + 0 + 1 + 4) / 4
    assert row["rmse"] == pytest.approx(np.sqrt((1 + 0 + 1 + 16) / 4))
    assert (row["coverage"], row["width"]) == (3 / 4, 3)


def test_ratios_are_judged_on_the_log_scale():
    row = performance(replicates([1, 4], "risk_ratio", truth=2, half_width=0.5), ["measure"]).iloc[0]
    assert (row["scale"], row["truth"]) == ("log", 2)
    assert (row["bias"], row["rmse"]) == pytest.approx((0, np.log(2)))
    assert row["width"] == pytest.approx((np.log(1.5 / 0.5) + np.log(4.5 / 3.5)) / 2)


def test_monte_carlo_errors_are_the_spread_of_repeated_simulations():
    rng = np.random.default_rng(0)
    table = replicates(rng.normal(1.4, 1, 40_000), half_width=rng.uniform(1, 2, 40_000))
    summary = performance(table.assign(simulation=np.arange(40_000) // 100), ["simulation", "measure"])
    for metric in METRICS:
        assert summary[f"{metric}_mcse"].mean() == pytest.approx(summary[metric].std(), rel=0.1)


def test_an_analysis_that_never_answers_has_no_metrics():
    row = performance(replicates([np.nan, np.nan]), ["measure"]).iloc[0]
    assert (row["replicates"], row["failed"]) == (0, 2)
    assert row[list(METRICS)].isna().all()
