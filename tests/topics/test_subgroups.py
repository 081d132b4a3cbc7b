import numpy as np
import pytest
from scipy import stats

from hdps_duck.errors import InputError
from tests.pipeline.small_studies import cohort, tables

NUMBERS = ["estimate", "std_error", "n_target", "n_comparator"]


def test_a_subgroup_equals_the_study_restricted_to_it():
    data = cohort()
    found = tables(data, ["kg"], ["sex"])["subgroups"].set_index("level")
    alone = tables(data[data.sex == "F"], ["kg"])["estimates"].set_index("analysis")
    assert found.loc["F", NUMBERS].tolist() == pytest.approx(alone.loc["predefined", NUMBERS].tolist())
    assert found.estimate.tolist() == pytest.approx([3, 1], abs=0.3)
    z = (found.estimate["F"] - found.estimate["M"]) / np.hypot(*found.std_error)
    assert np.log(found.p_interaction.tolist()) == pytest.approx([np.log(2 * stats.norm.sf(z))] * 2)
    assert (found.largest_smd < 0.1).all()


def test_missing_values_form_a_level_and_a_level_of_one_arm_gets_a_status():
    data = cohort().assign(site=np.tile(["north", "south", None], 500))
    data.loc[data.index[data.treatment == "A"][:20], "site"] = "west"
    found = tables(data, ["timed"], ["site"], analysis={"horizons": 365})["subgroups"]
    answered = found.groupby("level", sort=False).status.agg(lambda status: (status == "ok").sum())
    assert answered.to_dict() == {"north": 3, "south": 3, "west": 0, "(missing)": 3}
    assert found.p_interaction.between(0, 1).all()


def test_a_measurement_is_no_subgroup():
    with pytest.raises(InputError, match="'age' has 1500 values"):
        tables(cohort(), ["kg"], ["age"])
