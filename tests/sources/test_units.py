"""Quantiles of laboratory results in a plain table that has several units."""

import pytest

from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.exported_vars import exported_variables
from tests.models.inline import counts_of, records_of

RESULTS = records_of(*((patient, "GLU") for patient in (1, 2, 3, 4)), value=[90.0, 200.0, 5.0, 11.0])
UNITS = ["mg/dL", "MG/DL ", "mmol/L", "mmol/L"]
HALVES = {"value": "value", "quantiles": 2}


def high(records, **result):
    return sorted(patient for patient, code in counts_of(records, result=HALVES | result) if "2 of 2" in code)


@pytest.mark.parametrize("column", ["unit", "Result Units", "valueuom"])
def test_a_column_of_units_is_found_unasked(column):
    assert high(RESULTS.assign(**{column: UNITS})) == [2, 4]


def test_the_column_may_be_named_or_set_aside():
    assert high(RESULTS.assign(scale=UNITS), unit="scale") == [2, 4]
    assert high(RESULTS.assign(unit=UNITS), unit=None) == [1, 2]


def test_two_columns_that_look_like_units_stop_the_run():
    with pytest.raises(InputError, match="both 'unit' and 'uom' look like the column of units"):
        high(RESULTS.assign(unit="ward 3", uom=UNITS))


def test_a_table_that_cannot_be_seen_must_say_where_its_units_are():
    lab = {"from": "claims.lab", "date": "day", "result": HALVES}
    study = {"cohort": {"from": "cohort", "comparator": "C"}, "outcomes": {"y": {"event": "y"}}}
    with pytest.raises(InputError, match="`unit: none`"):
        exported_variables(load_study(study | {"dimensions": {"lab": lab}}))
