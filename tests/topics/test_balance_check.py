"""The balance check, on studies whose truth is known."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csc_array
from scipy.special import expit

import hdps_duck
from hdps_duck.covariates.in_memory import MemoryCandidates
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import Study
from hdps_duck.tables import FittedSample
from hdps_duck.topics.balance.differences import balance_table
from hdps_duck.topics.balance.residual_bias import PrognosticScore
from hdps_duck.topics.balance.tables import balance_test_table, balance_verdict

STUDY = {
    "cohort": {"from": "c", "comparator": "B"},
    "outcomes": {"y": {"event": "y"}},
    "dimensions": {"dx": {"from": "d"}},
}


def sample_of(flags, treated, outcome, **predefined):
    if not isinstance(outcome, Outcome):
        outcome = Outcome("y", "binary", outcome.astype(float))
    codes = [f"{code:03}" for code in range(flags.shape[1])]
    named = pd.DataFrame({"dimension": "dx", "code": codes, "level": "once", "min_count": 1})
    candidates = MemoryCandidates.of(named, csc_array(flags), treated, outcome)
    columns = pd.DataFrame(predefined, index=range(len(treated)))
    return Sample("A", "B", columns[[]], columns, treated, outcome, candidates)


def drawn(size, on_treatment=(), on_outcome=(), effect=0.0, seed=0, codes=200):
    """Independent codes of prevalence 0.2. The first few add these to the log odds, or the log risk."""
    random = np.random.default_rng(seed)
    flags = random.random((size, codes)) < 0.2
    treated = random.random(size) < expit((flags[:, : len(on_treatment)] - 0.2) @ np.array(on_treatment))
    risk = 0.15 * np.exp((flags[:, : len(on_outcome)] - 0.2) @ np.array(on_outcome))
    event = random.random(size) < risk * np.exp(effect * treated)
    return sample_of(flags, treated, event, age=random.normal(60, 10, size)), risk


def judged(sample, name="hdps", limits=None, **analysis):
    study = Study.model_validate(STUDY | {"diagnostics": limits or {}})
    fitted = FittedSample(sample, [analyse(sample, name, Analysis(**analysis))], study)
    balance, tests = fitted.once(balance_table), balance_test_table(fitted)
    return balance_verdict(tests, name), tests.set_index("test"), balance


def test_randomised_studies_of_1200_pass_although_chance_exceeds_the_plain_limit():
    samples = [drawn(1200, on_outcome=[0.4] * 5, seed=seed)[0] for seed in range(15)]
    assert [judged(sample)[0] for sample in samples].count("fail") <= 1
    assert {judged(sample, limits={"balance_rule": "largest"})[0] for sample in samples[:5]} == {"fail"}


@pytest.mark.parametrize("effect", [0, 1])
def test_an_unselected_instrument_passes_however_strong_the_treatment(effect):
    sample, _ = drawn(12_000, on_treatment=[1.0], effect=effect)
    verdict, _, balance = judged(sample, k=0)
    assert balance["smd"].abs().max() > 0.3
    assert verdict == "pass"
    assert judged(sample, limits={"balance_rule": "chance"}, k=0)[0] == "fail"


@pytest.mark.parametrize("ranking", ["bross", "exposure"])
def test_confounders_that_pass_one_by_one_fail_together(ranking):
    sample, _ = drawn(30_000, [0.17] * 40, [0.15] * 40, codes=60)
    verdict, tests, balance = judged(sample, k=2, ranking=ranking)
    assert balance["smd"].abs().max() < 0.1
    assert (verdict, tests.loc["means", "result"], tests.loc["bias", "result"]) == ("fail", "pass", "fail")
    assert judged(sample, ranking=ranking)[0] == "pass"


def test_the_predicted_bias_is_the_true_one_and_ignores_the_effect_of_treatment():
    for effect in (-0.7, 0.7):
        sample, risk = drawn(60_000, [0.5] * 8, [0.25] * 8, effect, codes=20)
        true = np.log(risk[sample.treated].mean() / risk[~sample.treated].mean())
        assert true > 0.14
        assert judged(sample, "crude")[1].loc["bias", "value"] == pytest.approx(true, abs=0.02)


def test_many_proxies_of_one_trait_count_once():
    random = np.random.default_rng(1)
    frail = random.random(20_000) < 0.3
    flags = random.random((20_000, 50)) < np.where(frail, 0.6, 0.1)[:, None]
    treated, risk = random.random(20_000) < np.where(frail, 0.6, 0.45), np.where(frail, 0.3, 0.1)
    sample = sample_of(flags, treated, random.random(20_000) < risk)
    true = np.log(risk[treated].mean() / risk[~treated].mean())
    assert judged(sample, "crude")[1].loc["bias", "value"] == pytest.approx(true, abs=0.025)


def test_the_bias_of_a_continuous_outcome_is_that_of_least_squares_in_standard_deviations():
    random = np.random.default_rng(2)
    flags = random.random((5000, 3)) < 0.3
    treated = random.random(5000) < expit(flags.sum(axis=1) - 1)
    values = 70 + flags @ [4, 2, -1] + 5 * treated + random.normal(0, 8, 5000)
    sample = sample_of(flags, treated, Outcome("y", "continuous", values))
    crude, adjusted = (
        sm.OLS(values, np.column_stack([np.ones(5000), treated, *more]).astype(float)).fit()
        for more in ([], [flags])
    )
    expected = (crude.params[1] - adjusted.params[1]) / crude.resid.std()
    assert judged(sample, "crude")[1].loc["bias", "value"] == pytest.approx(expected, rel=0.01)


def test_a_code_that_only_shortens_follow_up_predicts_no_bias():
    random = np.random.default_rng(3)
    late = random.random(20_000) < 0.5
    treated = random.random(20_000) < np.where(late, 0.7, 0.3)
    onset, end = random.exponential(2000, 20_000), np.where(late, 200, 1000)
    timed = Outcome("y", "survival", (onset < end) * 1.0, np.minimum(onset, end))
    found = [
        judged(sample_of(late[:, None], treated, outcome), "crude")[1].loc["bias", "value"]
        for outcome in (timed, onset < end)
    ]
    assert found[0] < 0.03 < 0.4 < found[1]


def test_without_events_the_bias_is_not_run_and_the_other_tests_decide():
    sample, _ = drawn(600)
    empty = sample_of(np.ones((600, 0), bool), sample.treated, np.zeros(600), age=sample.predefined["age"])
    assert np.isnan(PrognosticScore(empty, None).biases([np.ones(600)])[0].value)
    verdict, tests, _ = judged(empty, "crude")
    assert (verdict, tests.loc["bias", "result"]) == ("pass", "not run")


def test_the_limit_of_a_mean_is_the_one_sided_bonferroni_bound():
    sample, _ = drawn(1000, codes=9)
    arms = sample.treated.sum(), (~sample.treated).sum()
    expected = 0.1 + NormalDist().inv_cdf(1 - 0.05 / 10) * np.sqrt(1 / arms[0] + 1 / arms[1])
    _, tests, balance = judged(sample, "crude", {"balance_rule": "chance"})
    assert tests.loc["means", ["value", "limit"]].tolist() == pytest.approx(
        [balance["smd"].abs().max(), expected]
    )


def test_a_number_that_few_patients_have_is_given_its_own_allowance_for_chance():
    sample, _ = drawn(4000, codes=5)
    known = np.arange(4000) < 60
    result = np.where(known, np.random.default_rng(0).normal(size=4000) + 0.3 * sample.treated, np.nan)
    sample = sample_of(np.ones((4000, 0), bool), sample.treated, sample.outcome, result=result)
    verdict, _, balance = judged(sample, "crude")
    assert balance["smd"].abs().max() > 0.2
    assert verdict == "pass"


@pytest.fixture(scope="module")
def middle_aged():
    """The middle-aged get the new drug, which does nothing. No record has a common code."""
    random = np.random.default_rng(4)
    age = random.integers(20, 96, 8000)
    treated = random.random(8000) < expit(1 - ((age - 58) / 20) ** 2)
    cohort = pd.DataFrame(
        {
            "patient_id": range(8000),
            "treatment": np.where(treated, "A", "B"),
            "age": age,
            "site": np.where(np.arange(8000) < 300, "small", "large"),
            "y": (random.random(8000) < 0.4 * np.exp(0.06 * (age - 95))) * 1,
        }
    )
    return {
        "cohort": {"from": cohort, "comparator": "B", "covariates": ["age"], "subgroups": ["site"]},
        "outcomes": {"y": {"event": "y"}},
        "sensitivity": {"line": {"numeric_terms": "linear"}},
    }


def test_a_line_for_a_curved_confounder_fails_although_the_means_agree(middle_aged):
    result = hdps_duck.run(middle_aged, report=False)
    checks = result.diagnostics.query("check == 'balance'").set_index("analysis")
    assert checks.loc[["predefined", "line"], "result"].tolist() == ["pass", "fail"]
    assert checks.loc["line", "value"] < 0.1
    failed = result.balance_tests.query("analysis == 'line' and result == 'fail'")
    assert failed[["test", "covariate"]].fillna("").to_numpy().tolist() == [
        ["distribution", "age"],
        ["bias", ""],
    ]
    assert set(result.subgroups["check_balance"]) == {"pass"}


def test_a_blind_run_gives_the_same_verdicts_and_the_page_and_terminal_say_why(middle_aged, tmp_path, capsys):
    from hdps_duck.cli.terminal import print_estimates

    study = middle_aged | {"analysis": {"numeric_terms": "linear"}, "sensitivity": {}}
    blind = hdps_duck.run(study, out=tmp_path / "out", blind=True)
    expected = hdps_duck.run(study, report=False).balance_tests
    expected.loc[expected["test"] == "bias", ["value", "limit"]] = np.nan
    pd.testing.assert_frame_equal(blind.balance_tests, expected)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Tests of balance" in page
    assert "the covariates together predict a bias above the limit" in page
    print_estimates(blind)
    assert "predefined fails balance: the distribution of age differs" in capsys.readouterr().out
