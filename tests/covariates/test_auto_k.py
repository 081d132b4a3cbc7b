"""`k: auto` gives the same number wherever covariates are selected."""

import numpy as np
import pandas as pd
import pytest

from hdps_duck.covariates.in_memory import MemoryCandidates, code_counts, resample
from hdps_duck.covariates.selection import select
from hdps_duck.study.analysis import Analysis
from tests.models.inline import INDEX, built, cohort_of, study_of


def study(target, comparator, codes=120, **blocks):
    random, size = np.random.default_rng(0), target + comparator
    patients = cohort_of("T" * target + "C" * comparator, list(random.random(size) < 0.3))
    rows, columns = np.nonzero(random.random((size, codes)) < max(0.02, 20 / size))
    records = pd.DataFrame({"patient_id": rows + 1, "code": columns, "date": INDEX - pd.Timedelta(days=1)})
    return study_of(records, patients, **blocks)


@pytest.mark.parametrize(("target", "comparator", "k"), [(300, 900, 12), (900, 301, 13), (4, 40, 1)])
def test_every_route_selects_what_the_smaller_arm_can_bear(target, comparator, k):
    given = study(target, comparator)
    with built(given) as warehouse:
        sample = warehouse.sample("T", "y")
        everyone = np.arange(len(sample))
        counted = MemoryCandidates.of_counts(*code_counts(sample), sample.treated, sample.outcome)
        found = {
            "model": warehouse.table("hdps_ranking")["selected"].sum(),
            "wide": warehouse.table("hdps_wide").filter(like="covariate_").any().sum(),
            "warehouse": len(select(sample, given.analysis)),
            "flags": len(select(resample(sample, everyone), given.analysis)),
            "counts": counted.ranking(given.analysis)["selected"].sum(),
        }
    assert found == dict.fromkeys(found, k)


def test_other_rows_get_their_own_k_whatever_their_outcomes():
    given = study(300, 900)
    with built(given) as warehouse:
        sample = warehouse.sample("T", "y")
        assert len(select(resample(sample, np.arange(200, 1200)), given.analysis)) == 4
        few_events = sample.outcome.take(np.argsort(sample.outcome.values)[np.r_[0, 1199, [0] * 1198]])
        assert len(select(resample(sample, np.arange(1200), outcome=few_events), given.analysis)) == 12
        assert len(select(sample, Analysis(ranking="random_forest"))) == 12
        assert len(select(sample, Analysis(k=45))) == 45


def test_a_large_study_gets_500():
    given = study(13_000, 13_000, codes=520, analysis={"top_codes": "all"})
    with built(given) as warehouse:
        assert len(select(warehouse.sample("T", "y"), given.analysis)) == 500
