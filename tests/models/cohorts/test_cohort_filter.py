"""Those whom a supplied cohort's `filter` removes are a step of the attrition table."""

import pytest

from tests.models.inline import built, cohort_of, study_of


@pytest.mark.parametrize("screening", [{}, {"last_index_date": "2021-01-01"}])
def test_the_filter_is_the_first_step_and_counts_patients_and_not_rows(screening):
    patients = cohort_of("TTTTCCCX", site=list("aabbaabb"), patient_id=[1, 2, 3, 3, 4, 5, 5, 6])
    with built(study_of(None, patients, cohort={"filter": {"site": "a"}} | screening)) as warehouse:
        steps = warehouse.attrition()[["step", "arm", "patients", "removed"]].to_numpy().tolist()
    assert steps[:4] == [
        ["In the supplied cohort", "C", 2, 0],
        ["In the supplied cohort", "T", 3, 0],
        ["Kept by the filter on site", "C", 2, 0],
        ["Kept by the filter on site", "T", 2, 1],
    ]
    assert [row[2:] for row in steps[4:]] == [[2, 0]] * 2 * len(screening)
