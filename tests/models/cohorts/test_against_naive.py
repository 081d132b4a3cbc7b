import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hdps_duck.errors import InputError
from tests.models.cohorts import naive
from tests.models.cohorts.claims import building, entries_of, outcomes_of, predefined_of
from tests.models.cohorts.generated import (
    DESIGNS,
    EVERY_FOLLOW_UP,
    FOLLOW_UPS,
    OUTCOMES,
    random_patients,
    study_of,
)


def compare(data, design):
    patients, outcome = random_patients(data.draw(st.integers(0, 10**6))), data.draw(OUTCOMES)
    follow_up = data.draw(FOLLOW_UPS[design]) | data.draw(EVERY_FOLLOW_UP) | {"design": design}
    cohort = data.draw(DESIGNS) | {"follow_up": follow_up}
    entries, remaining = naive.naive_cohort(patients, cohort)
    entries = {id_: entry for id_, entry in entries.items() if entry["arms"][0] in ("T", "C")}
    followed = {
        id_: naive.follow(patients[id_], entry, outcome, cohort["follow_up"])
        for id_, entry in entries.items()
    }
    at_risk = {id_: result for id_, result in followed.items() if result}

    study = study_of(patients, cohort, outcome)
    if {entry["arms"][0] for entry in entries.values()} != {"T", "C"}:
        with pytest.raises(InputError, match="nobody is left in the arm"), building(study):
            pass
        return
    with building(study) as warehouse:
        assert entries_of(warehouse) == {
            id_: (entry["arms"][0], entry["index"]) for id_, entry in entries.items()
        }
        assert outcomes_of(warehouse) == at_risk
        steps = warehouse.table("hdps_screening")
        assert {(row.step_order, row.arm): row.patients for row in steps.itertuples()} == {
            key: patients for key, patients in remaining.items() if key[1] in ("T", "C")
        }
        assert warehouse.attrition().query("outcome == 'y'").patients.sum() == len(at_risk)
        predefined = predefined_of(warehouse)
    for id_, row in predefined.iterrows():
        index, patient = entries[id_]["index"], patients[id_]
        assert row.age == naive.age_on(index, patient["born"])
        assert row.h == naive.holds(patient, cohort["histories"]["h"], index)


@pytest.mark.parametrize("design", FOLLOW_UPS)
@settings(max_examples=2, phases=[Phase.generate])
@given(data=st.data())
def test_the_cohort_is_that_of_a_naive_builder(design, data):
    compare(data, design)


@pytest.mark.slow
@pytest.mark.parametrize("design", FOLLOW_UPS)
@settings(max_examples=20, phases=[Phase.generate])
@given(data=st.data())
def test_the_cohort_is_that_of_a_naive_builder_in_many_designs(design, data):
    compare(data, design)
