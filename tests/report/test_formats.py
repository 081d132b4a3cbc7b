"""Printed numbers stay on their own side of a limit."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck import formats
from hdps_duck.report import wording


def effect(measure, estimate, lower, upper):
    return wording.effect(SimpleNamespace(measure=measure, estimate=estimate, ci_lower=lower, ci_upper=upper))


@pytest.mark.parametrize(
    ("row", "text"),
    [
        (("hazard_ratio", 0.90012, 0.81234, 0.99712), "0.900 (0.812 to 0.997)"),
        (("odds_ratio", 1.2001234, 1.0004123, 1.4397123), "1.2001 (1.0004 to 1.4397)"),
        (("risk_ratio", 0.90012, 0.81234, 1.00312), "0.900 (0.812 to 1.003)"),
        (("hazard_ratio", 0.90012, 0.82345, 0.98123), "0.90 (0.82 to 0.98)"),
        (("mean_difference", 2.50123, 0.00312, 4.99934), "2.501 (0.003 to 4.999)"),
    ],
)
def test_an_interval_shows_whether_it_holds_no_effect(row, text):
    assert effect(*row) == text


def test_other_intervals_and_p_values_do_too():
    assert wording.interval(0.9, 0.81234, 0.997, 1) == "0.900 (0.812 to 0.997)"
    assert wording.p_value(0.04996) == "0.04996"
    assert wording.percent_beside(0.1996, 0.2, 0) == "19.96%"
    assert formats.beside(0.1, 0.1, 3) == "0.100"
    assert formats.beside(float("nan"), 0.1) is None


@given(st.integers(1, 300_000), st.sampled_from([0.1, 0.125, 0.25, 1, 10]), st.integers(0, 3))
def test_a_printed_value_compares_with_its_limit_as_the_true_one_does(steps, limit, decimals):
    value = limit * steps / 100_000
    printed = float(formats.beside(value, limit, decimals))
    if steps != 100_000:
        assert (printed < limit, printed > limit) == (value < limit, value > limit)
