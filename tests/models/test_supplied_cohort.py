import numpy as np
import pytest

from hdps_duck.errors import InputError
from tests.models.inline import INDEX, built, cohort_of, records_of, study_of

SURVIVAL = {"y": {"event": "event", "time": "days"}}


def sample_of(patients, target="T", outcome="y", **blocks):
    with built(study_of(None, patients, **blocks)) as warehouse:
        return warehouse.sample(target, outcome)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"patient_id": [1, 7, 7, 4]}, "the id 7 is in more than one row"),
        ({"patient_id": [1, None, 3, 4]}, "the id in column patient_id is missing in 1 rows"),
        ({"treatment": ["T", " ", "C", "C"]}, "treatment is missing in 1 rows, such as that of id 2"),
        (
            {"treatment": list("TTTD")},
            "nobody is in the arm C. The column treatment holds T, D. Correct `comparator`",
        ),
        ({"treatment": list("CCCC")}, "no arm to compare with the comparator C"),
        ({"index_date": [INDEX, INDEX, None, INDEX]}, "index_date must hold a date, but is missing for id 3"),
        ({"event": [0, 2, 0, 0]}, "event must hold 0 or 1, but is 2.0 for id 2"),
        ({"event": [0, 1, np.nan, 0]}, "event must hold 0 or 1, but is missing for id 3"),
        ({"days": [1, 1, 1, -1]}, "days must hold a number of days that is 0 or more, but is -1.0 for id 4"),
    ],
)
def test_a_mistake_in_the_cohort_is_named(columns, message):
    study = study_of(records_of((1, "a")), cohort_of(**{"days": 5} | columns), outcomes=SURVIVAL)
    with pytest.raises(InputError, match=f"^cohort: .*{message}"), built(study):
        pass


def test_an_event_cannot_also_be_a_competing_event():
    with pytest.raises(InputError, match="died must hold 0 where event is 1"):
        sample_of(cohort_of(days=1, died=1), outcomes={"y": SURVIVAL["y"] | {"competing": "died"}})


def test_an_arm_spelt_as_a_float_is_the_same_arm():
    sample = sample_of(cohort_of(["1.0", "1", "2.0", "2"]), "2", cohort={"comparator": "1"})
    assert (sample.comparator, list(sample.treated)) == ("1", [False, False, True, True])


def test_targets_keep_the_order_of_the_study_and_other_arms_are_left_out():
    with built(study_of(None, cohort_of("ABCDD"), cohort={"targets": ["D", "A"]})) as warehouse:
        assert warehouse.targets == ["D", "A"]
        assert list(warehouse.sample("D", "y").patients.patient_id) == [3, 4, 5]
        assert warehouse.attrition()[["arm", "patients"]].to_numpy().tolist() == [
            ["C", 1],
            ["D", 2],
            ["A", 1],
        ]


def test_each_outcome_keeps_its_own_times_and_a_follow_up_of_no_days_counts():
    patients = cohort_of(days=[0, 9, 9, 4], other=[0, 0, 1, 0], later=[7, 9, 2, 8], died=[0, 0, 0, 1])
    outcomes = SURVIVAL | {"z": {"event": "other", "time": "later", "competing": "died"}}
    with built(study_of(None, patients, outcomes=outcomes)) as warehouse:
        first, second = (warehouse.sample("T", name).outcome for name in "yz")
    assert (list(first.values), list(first.time), first.competing) == ([1, 0, 0, 0], [0, 9, 9, 4], None)
    assert (list(second.values), list(second.time)) == ([0, 0, 1, 0], [7, 9, 2, 8])
    assert list(second.competing) == [False, False, False, True]


def test_predefined_covariates_are_numbers_or_categories_and_may_be_missing():
    patients = cohort_of(
        age=[60, None, 70, 80], sex=["m", "f", None, "f"], year=[10, 9, 10, 9], site=list("xyxy")
    )
    settings = {"covariates": ["age", "sex", "year"], "categorical": ["year"], "subgroups": ["site"]}
    sample = sample_of(patients.iloc[::-1], cohort=settings)

    assert list(sample.predefined) == ["age", "sex", "year"]
    assert list(sample.predefined.age) == pytest.approx([60, np.nan, 70, 80], nan_ok=True)
    assert list(sample.predefined.sex.cat.codes) == [1, 0, -1, 0]
    assert list(sample.predefined.year.cat.categories) == ["9", "10"]
    assert list(sample.patients.site) == list("xyxy")


def test_text_ids_sort_as_their_numbers_do():
    sample = sample_of(cohort_of(patient_id=["p10", "p9", "p100", "p1"]))
    assert list(sample.patients.patient_id) == ["p1", "p9", "p10", "p100"]


def test_the_comparator_can_be_built_alone():
    with built(study_of(records_of((1, "a"), (3, "a")), cohort={"comparator_only": True})) as warehouse:
        assert warehouse.targets == []
        assert sorted(warehouse.table("hdps_cohort").patient_id) == [3, 4]
        assert len(warehouse.table("hdps_code_counts")) == 1
