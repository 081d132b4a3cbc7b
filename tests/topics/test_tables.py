from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array

from hdps_duck.fit import Adjustment, Fit, Propensity
from hdps_duck.registry import TOPICS
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.study import Study
from hdps_duck.tables import FittedSample, declared_tables

N = 300
STUDY = {"cohort": {"from": "c", "comparator": "B"}, "outcomes": {"y": {"event": "y"}}}
RANKING = pd.DataFrame({"dimension": "dx", "code": list("abcd"), "level": "once", "min_count": 1})


@dataclass
class Flags:
    """Codes a to c are the primary candidates; only a sensitivity analysis uses d."""

    table: pd.DataFrame
    counted: pd.DataFrame

    @property
    def flag_source(self):
        return self

    def ranking(self, settings):
        return self.counted[:3]

    def flags(self, covariates):
        return csc_array(self.table[covariates["code"]].to_numpy())

    def totals(self, covariates, weights):
        return self.flags(covariates).T @ weights


def describe(sample, fits, study):
    fitted = FittedSample(sample, fits, study)
    topics = ("checks", "patients", "curves", "overlap", "balance", "overall_balance", "weights")
    declared = declared_tables(TOPICS[name] for name in topics)
    return {name: table.per_sample(fitted) for name, table in declared.items() if table.per_sample}


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(1)
    treated = random.random(N) < 0.4
    predefined = pd.DataFrame(
        {
            "age": np.where(random.random(N) < 0.1, np.nan, random.normal(60, 9, N)),
            "female": random.integers(0, 2, N).astype(float),
            "region": pd.Categorical(random.choice(np.array(["n", "s", None]), N), ["n", "s", "unused"]),
        }
    )
    flags = pd.DataFrame(random.random((N, 4)) < 0.3, columns=list("abcd")).assign(b=lambda t: t.b & treated)
    outcome = Outcome(
        "y", "survival", (random.random(N) < 0.2).astype(float), random.integers(1, 900, N) * 1.0
    )
    ranking = RANKING.assign(
        events=flags[outcome.values > 0].sum().array,
        patients_target=flags[treated].sum().array,
        patients_comparator=flags[~treated].sum().array,
    )
    sample = Sample("A", "B", pd.DataFrame(), predefined, treated, outcome, Flags(flags, ranking))
    study = Study.model_validate(
        STUDY | {"dimensions": {"dx": {"from": "d"}}, "diagnostics": {"balance_rule": "largest"}}
    )
    score, weights = Propensity(random.uniform(0.005, 0.8, N)), random.gamma(4, size=N)
    crude = Fit("crude", study.analysis, RANKING[:0], None, None, ())
    capped, matched = Adjustment(np.minimum(weights, 8), weights), Adjustment((np.arange(N) % 3 > 0) * 1.0)
    fits = [
        crude,
        replace(crude, name="hdps", covariates=ranking[:2], propensity=score, adjustment=capped),
        replace(crude, name="matched", covariates=ranking[3:], propensity=score, adjustment=matched),
        replace(crude, name="stopped"),
    ]
    return sample, fits, study, describe(sample, fits, study)


@pytest.mark.parametrize("position", [0, 1, 2])
def test_balance_matches_a_naive_calculation(case, position):
    sample, fits, _, tables = case
    fit, given, flags = fits[position], sample.predefined, sample.candidates.table
    weights = fit.adjustment.weights if fit.adjustment else np.ones(N)
    columns = [given.age, given.age.isna(), given.female, given.region == "n", given.region == "s"]
    columns += [given.region.isna(), *(flags[code] for code in "abcd"[: 4 if fit.name == "matched" else 3])]
    rows = tables["balance"].query("analysis == @fit.name")
    for column, row in zip(columns, rows.itertuples(), strict=True):
        arms = [(arm & column.notna()).to_numpy() for arm in (sample.treated, ~sample.treated)]
        x = column.to_numpy(float)
        means = [np.average(x[arm], weights=weights[arm]) for arm in arms]
        variances = [np.cov(x[arm], aweights=weights[arm], ddof=row.kind == "measurement") for arm in arms]
        assert (row.mean_target, row.mean_comparator) == pytest.approx(means)
        assert row.smd == pytest.approx((means[0] - means[1]) / np.sqrt(np.mean(variances)))
        assert row.patients_target == np.count_nonzero(x[arms[0]] * weights[arms[0]])


def test_each_limit_passes_fails_or_is_not_run(case):
    *_, tables = case
    results = tables["diagnostics"].set_index(["analysis", "check"])["result"]
    assert results["crude"].tolist() == ["fail", "not run", "pass", "not run", "pass", "pass"]
    assert results["hdps"].tolist() == ["fail", "pass", "pass", "not run", "pass", "pass"]
    assert set(results["stopped"]) == {"not run"}


def test_limits_are_settable(case):
    sample, fits, *_ = case
    study = Study.model_validate(
        STUDY
        | {"diagnostics": {"max_smd": 9, "min_equipoise": 0.9, "max_mdrr": 1.1, "max_weight_share": 0.01}}
    )
    results = describe(sample, fits, study)["diagnostics"].query("analysis == 'hdps'")["result"]
    assert results.tolist() == ["pass", "fail", "fail", "not run", "fail", "pass"]


def test_positivity_names_a_covariate_of_one_arm(case):
    sample, *_, tables = case
    found = tables["positivity"][["analysis", "code", "arm", "patients"]].to_numpy().tolist()
    assert found == [["hdps", "b", "A", sample.candidates.table["b"].sum()]]


def test_weights_before_and_after_truncation(case):
    sample, fits, _, tables = case
    raw = fits[1].adjustment.untruncated[sample.treated]
    rows = tables["weights"].query("analysis == 'hdps' and arm == 'A'")
    assert rows["max"].tolist() == [raw.max(), 8]
    assert rows["truncated"].tolist() == [0, (raw > 8).sum()]
    top = tables["heaviest_weights"].query("arm == 'A' and weights == 'untruncated' and heaviest == 5")
    assert top["share"].item() == pytest.approx(np.sort(raw)[-5:].sum() / raw.sum())


def test_rates_and_histograms_cover_every_patient(case):
    sample, *_, tables = case
    own = sample.outcome.take(sample.treated)
    rate = tables["incidence"]["rate_per_1000_years"][0]
    assert rate == pytest.approx(1000 * own.values.sum() / (own.time.sum() / 365.25))
    assert set(tables["overlap"].groupby(["analysis", "scale"])["patients"].sum()) == {N}


def test_a_study_without_covariates_has_no_balance_to_check(case):
    sample, fits, *_ = case
    bare, study = replace(sample, predefined=sample.predefined[[]]), Study.model_validate(STUDY)
    tables = describe(bare, fits[:1], study)
    assert tables["balance"].empty
    results = tables["diagnostics"]["result"].tolist()
    assert results == ["not run", "not run", "pass", "not run", "pass", "not run"]
