import pytest
from pydantic import ValidationError

from hdps_duck.study.analysis import Analysis


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"caliper": 0.1}, "set `adjustment` to matching"),
        ({"adjustment": "matching", "truncate_percentile": 99}, "no meaning with `adjustment: matching`"),
        ({"adjustment": "matching", "estimand": "ate"}, "estimates att, not"),
        ({"adjustment": "regression", "strata": 5}, "strata or fine_strata"),
        ({"trim_at": 0.1}, "needs `trim`"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Analysis(**settings)


def changed(primary, **changes):
    return Analysis(**Analysis(**primary).with_changes(changes))


def test_another_method_inherits_only_what_it_reads():
    primary = {"k": 50, "estimand": "ate", "truncate_percentile": 99, "trim": "symmetric", "trim_at": 0.2}
    matched = changed(primary, adjustment="matching")
    assert (matched.k, matched.estimand, matched.truncate_percentile, matched.trim_at) == (
        50,
        "att",
        None,
        0.2,
    )
    assert changed(primary, adjustment="fine_strata").truncate_percentile == 99
    assert changed(primary, trim="none").trim_at is None


def test_the_estimand_of_a_method_is_not_inherited():
    assert changed({"adjustment": "matching", "caliper": 0.1}, adjustment="weighting").estimand == "ate"


def test_resolved_settings_load_again():
    settings = Analysis(adjustment="matching", horizons=[730, 365])
    assert Analysis(**settings.model_dump(mode="json")) == settings
