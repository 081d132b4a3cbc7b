import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array

from hdps_duck.covariates.in_memory import MemoryCandidates, code_counts, detach, redraw, resample
from hdps_duck.sample import Outcome
from hdps_duck.simulation import simulate
from hdps_duck.study.analysis import SelectionSettings
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build
from tests.models.inline import cohort_of, ranking_of, records_of

pytestmark = pytest.mark.slow

SETTINGS = SelectionSettings(k=20)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    study = simulate(patients=600, risk=0.2, arms={"A": 1, "B": 1}, continuous_outcomes=1).study()
    with build(load_study(study), tmp_path_factory.mktemp("work")) as warehouse:
        yield warehouse


@pytest.fixture(scope="module")
def sample(warehouse):
    return warehouse.sample(warehouse.targets[0], next(iter(warehouse.study.outcomes)))


@pytest.mark.parametrize(
    "changes", [{}, {"ranking": "exposure", "cutoffs": "above"}, {"zero_cell": 0, "drop_instruments": True}]
)
def test_all_rows_rank_as_in_the_warehouse_for_every_kind_of_outcome(warehouse, changes):
    settings = SelectionSettings(k=20, **changes)
    assert {outcome_kind(warehouse.study, name) for name in warehouse.study.outcomes} >= {
        "survival",
        "continuous",
    }
    for outcome in warehouse.study.outcomes:
        sample = warehouse.sample(warehouse.targets[0], outcome)
        again = resample(sample, np.arange(len(sample)))
        pd.testing.assert_frame_equal(
            again.candidates.ranking(settings), sample.candidates.ranking(settings), check_dtype=False
        )


def test_repeated_rows_and_a_new_treatment_are_counted_from_their_flags(sample):
    random = np.random.default_rng(1)
    rows, treated = random.integers(len(sample), size=200), random.random(200) < 0.4
    drawn = redraw(sample, rows, treated, sample.outcome.take(rows))

    ranking = drawn.candidates.ranking(SETTINGS)
    flags = sample.candidates.flags(ranking).toarray()[rows]
    weights = random.normal(size=(200, 2))

    assert np.array_equal(drawn.candidates.flags(ranking).toarray(), flags)
    assert list(ranking.patients_target) == list(flags[treated].sum(axis=0))
    assert list(ranking.events) == list(sample.outcome.values[rows] @ flags)
    assert ranking.patients.min() > 0
    assert drawn.candidates.totals(ranking, weights) == pytest.approx(flags.T @ weights)
    assert list(drawn.patients.patient_id) == list(sample.patients.patient_id[rows])


def test_a_resample_of_a_resample_reads_the_right_rows(sample):
    twice = resample(resample(sample, np.arange(len(sample)) % 2 == 1), np.arange(100)[::-1])
    once = resample(sample, (2 * np.arange(100) + 1)[::-1])
    pd.testing.assert_frame_equal(twice.candidates.ranking(SETTINGS), once.candidates.ranking(SETTINGS))


def test_a_resample_keeps_the_entry_and_the_cluster_of_each_row(warehouse, sample):
    keys = warehouse.table("hdps_cohort").set_index("entry_key").patient_id
    assert list(keys[sample.entries]) == list(sample.patients.patient_id)
    assert sample.cluster is None

    drawn = resample(replace(sample, cluster=sample.entries // 10), [40, 3, 40])

    assert list(keys[drawn.entries]) == list(drawn.patients.patient_id)
    assert list(drawn.cluster) == list(sample.entries[[40, 3, 40]] // 10)


def test_a_detached_sample_pickles_and_knows_only_its_analyses(sample):
    copy = pickle.loads(pickle.dumps(detach(replace(sample), [SETTINGS])))
    assert list(copy.candidates.ranking(SETTINGS).code) == list(sample.candidates.ranking(SETTINGS).code)
    with pytest.raises(LookupError, match="min_patients"):
        copy.candidates.ranking(SelectionSettings(min_patients=3))


def test_a_plain_matrix_gets_the_bross_formula():
    flags = np.array([[1, 1, 1, 0, 1, 0, 0, 0], [1] * 8]).T
    covariates = pd.DataFrame({"dimension": "dx", "code": ["a", "b"], "level": "once", "min_count": 1})
    outcome = Outcome("y", "binary", np.array([1.0, 1, 0, 1, 0, 0, 0, 0]))

    ranking = MemoryCandidates.of(covariates, flags, np.arange(8) < 4, outcome).ranking(SETTINGS)

    assert list(ranking.code) == ["a"]
    assert ranking.bias[0] == pytest.approx((3 / 4 * (2 - 1) + 1) / (1 / 4 * (2 - 1) + 1))


def test_counts_in_memory_select_as_the_warehouse_does_on_the_drawn_patients(sample):
    random = np.random.default_rng(2)
    rows, treated, events = (
        random.integers(len(sample), size=80),
        np.arange(80) < 30,
        random.integers(2, size=80),
    )
    codes, counts = code_counts(sample)
    hidden = (codes.dimension != "dx").to_numpy(bool)
    held = MemoryCandidates.of_counts(codes[~hidden], counts[:, ~hidden], sample.treated, sample.outcome)
    whole = pickle.loads(pickle.dumps(replace(sample, candidates=held)))
    drawn = redraw(whole, rows, treated, Outcome("y", "binary", events * 1.0)).candidates
    settings = {"top_codes": 12, "min_patients": 3, "k": 5}

    cells = counts.tocsr()[rows][:, ~hidden].tocoo()
    records = records_of(
        *zip(cells.row + 1, codes.code[~hidden].to_numpy()[cells.col], strict=True), n=cells.data
    )
    expected = ranking_of(records, cohort_of("T" * 30 + "C" * 50, list(events)), {"count": "n"}, **settings)

    ranking = drawn.ranking(SelectionSettings(**settings))
    columns = ["code", "level", "min_count", "patients", "bias", "selected"]
    pd.testing.assert_frame_equal(ranking[columns], expected[columns], check_dtype=False)
    assert list(drawn.flags(ranking).sum(axis=0)) == list(ranking.patients)
    assert list(drawn.totals(ranking, treated * 1.0)) == list(ranking.patients_target)


def test_a_long_ranking_comes_in_the_order_of_its_ranks():
    random = np.random.default_rng(3)
    counts, treated = csc_array(random.poisson(0.4, (60, 5000))), np.arange(60) < 30
    codes = pd.DataFrame({"dimension": "dx", "code": np.arange(5000).astype(str)})
    held = MemoryCandidates.of_counts(codes, counts, treated, Outcome("y", "binary", np.arange(60) % 2.0))

    ranking = held.ranking(SelectionSettings(top_codes="all", min_patients=1))

    assert len(ranking) >= 5000
    assert list(ranking["rank"]) == list(range(1, len(ranking) + 1))


def test_a_sample_cannot_take_other_rows_and_keep_its_entry_keys(sample):
    with pytest.raises(ValueError, match="A sample of 10 rows was given"):
        replace(sample, treated=sample.treated[:10])
