"""A study that asks for too much is refused at once, and a large real one is not."""

import time

import pandas as pd
import pytest

import hdps_duck
from hdps_duck import InputError, load_study


def study_of(targets=1, outcomes=1, sensitivity=0, cohort=None, **blocks):
    arms = {"targets": [f"T{n}" for n in range(targets)]}
    return {
        "cohort": {"from": "cohort.csv", "comparator": "A"} | arms | (cohort or {}),
        "outcomes": {f"y{n}": {"event": f"y{n}"} for n in range(outcomes)},
        "sensitivity": {f"k{n}": {"k": n} for n in range(sensitivity)},
    } | blocks


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (study_of(sensitivity=10_000), "sensitivity: it has 10,000 entries, and the limit is 500"),
        (study_of(outcomes=20_000), "outcomes: it has 20,000 entries"),
        (study_of(targets=1_000), "cohort.targets: it has 1,000 entries"),
        (study_of(cohort={"subgroups": [f"g{n}" for n in range(500)]}), "cohort.subgroups: it has 500"),
        (study_of(dimensions={f"d{n}": {"from": "d.csv"} for n in range(900)}), "dimensions: it has 900"),
        (study_of(bias_analysis={f"b{n}": {} for n in range(900)}), "bias_analysis: it has 900"),
        (study_of(10, 500, 97), "500,000 analyses, and the limit is 100,000"),
        (study_of(5, 100, analysis={"bootstrap": 100_000}), "150,001,500 fits.*`bootstrap`"),
        (study_of(20, 1_000, imputation={"imputations": 1_000}), "40,060,000 fits"),
        (study_of(analysis={"horizons": list(range(1_000))}), "horizons.*at most 50"),
        (study_of(resources={"threads": 100_000}), "threads.*at most 1024"),
    ],
)
def test_too_much_is_refused_quickly(study, message):
    load_study(study_of())
    started = time.process_time()
    with pytest.raises(InputError, match=message):
        load_study(study)
    assert time.process_time() - started < 2


def test_large_real_studies_pass():
    controls = {"outcomes": [f"y{n}" for n in range(200)], "positive_controls": [1.5, 2, 4]}
    for study in (
        study_of(5, 800, 20),
        study_of(5, 600, 10, negative_controls=controls, imputation={"imputations": 50}),
        study_of(5, 300, analysis={"bootstrap": 1_000}),
        study_of(sensitivity=300),
    ):
        assert len(load_study(study).outcomes) == len(study["outcomes"])


def test_arms_that_only_the_data_name_count_too(monkeypatch):
    monkeypatch.setattr("hdps_duck.study.study.MAX_ANALYSES", 11)
    cohort = pd.DataFrame({"patient_id": range(20), "treatment": list("ABCDE") * 4, "y0": [0, 1] * 10})
    with pytest.raises(InputError, match=r"12 analyses.*comparisons 4.*`cohort.targets`"):
        hdps_duck.run(study_of(0, cohort={"from": cohort}))


def test_a_plasmode_counts_its_replicates():
    with pytest.raises(InputError, match=r"30,300,000 fits.*`replicates`"):
        hdps_duck.plasmode(study_of(analysis={"bootstrap": 100}), replicates=100_000)
