import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.study.saving import save_study, study_text, yaml_for_dbt
from hdps_duck.study.yaml_text import parse

STUDY = """\
# Protocol 7
cohort:
  from: cohort.csv   # frozen in May
  comparator: no

outcomes:
  death: {event: died}
dimensions:
  dx:
    from: "dx.csv"
    exclude:
      - 250.00   # diabetes
      - 001      # cholera
      - NULL
analysis:
  k: 50   # as registered
  truncate_percentile: 99
"""


def test_a_change_touches_only_its_own_lines(tmp_path):
    (path := tmp_path / "study.yml").write_text(STUDY, "utf-8")
    settings = parse(STUDY, "").data
    settings["analysis"] = {"k": 25, "stabilize": False}
    settings["dimensions"]["dx"]["exclude"] = ["001", "NULL", "*"]
    save_study(settings, path)
    assert path.read_text("utf-8") == (
        STUDY.replace("k: 50", "k: 25")
        .replace("truncate_percentile: 99", "stabilize: false")
        .replace("      - 250.00   # diabetes\n", "")
        .replace("NULL\n", "NULL\n      - '*'\n")
    )


def test_comments_below_a_removed_key_stay():
    text = "a:\n  b: 1\n  c: 2\n\n# About d\nd:\n  - x\n  # about y\n  - y\n"
    assert study_text({"a": {"b": 1}, "d": ["y"]}, text) == text.replace("  c: 2\n", "").replace(
        "  - x\n", ""
    )


def test_a_study_saved_elsewhere_still_finds_its_data(tmp_path):
    (path := tmp_path / "study.yml").write_text(STUDY + "sensitivity:\n  few: {k: 5}\n", "utf-8")
    (tmp_path / "copy").mkdir()
    save_study(load_study(path), tmp_path / "copy/study.yml")
    assert load_study(tmp_path / "copy/study.yml") == load_study(path)


def test_what_cannot_be_saved_leaves_the_file_alone(tmp_path):
    (path := tmp_path / "study.yml").write_text(text := "a: &shared {k: 1}\nb: *shared\n", "utf-8")
    with pytest.raises(InputError, match="DataFrame cannot be saved"):
        save_study({"cohort": {"from": pd.DataFrame()}}, path)
    with pytest.raises(InputError, match="shares this setting"):
        save_study({"a": {"k": 2}, "b": {"k": 1}}, path)
    assert path.read_text("utf-8") == text


WORDS = st.text("a0.*: #'\"\\,{“é=-", max_size=5) | st.sampled_from(
    ["null", "NULL", "no", "~", "\t", "<<", "1e3"]
)


@given(st.lists(WORDS), WORDS)
def test_any_text_is_read_back(codes, label):
    settings = parse(STUDY, "").data
    settings["dimensions"]["dx"]["exclude"], settings["cohort"]["comparator"] = codes, label
    assert parse(study_text(settings, STUDY), "").data == parse(study_text(settings), "").data == settings


LOOK_ALIKES = st.sampled_from(
    ["no", "On", "001", "1_000", "12:30", "1e3", "2015-01-01", "a?", "a:b", "=", "~"]
)
SCALARS = (
    WORDS | LOOK_ALIKES | st.text() | st.integers() | st.floats(allow_nan=False) | st.booleans() | st.none()
)


@given(st.dictionaries(WORDS | LOOK_ALIKES, SCALARS | st.lists(SCALARS) | st.dictionaries(WORDS, SCALARS)))
def test_dbt_reads_back_what_is_written_for_it(values):
    """dbt reads with PyYAML."""
    read = pytest.importorskip("yaml").safe_load(yaml_for_dbt(values))
    assert read == values and list(read) == list(values)


@pytest.mark.parametrize("start", range(1, 6))
def test_long_text_keeps_its_double_spaces(start):
    values = {"codes": [f"{code:05}" for code in range(200)], "label": "x" * start + "  abc" * 60}
    assert " \n" not in (text := yaml_for_dbt(values))
    assert pytest.importorskip("yaml").safe_load(text) == values
    assert parse(study_text(values), "").data == values


LAID_OUT = (
    "---\r\ncohort :\r\n    covariates:   [age,  sex,   # usual\r\n        year, 'bmi']  \r\n    empty:\r\n"
    "    codes:\r\n    - a\r\n    # about b\r\n    - b   # why\r\n    note: |\r\n      two\r\n      lines\r\n"
    "\r\noutcomes: { death: {event: died,\r\n  time: days},\r\n  fall: {event:} }"
)


@pytest.mark.parametrize(
    ("at", "value", "old", "new"),
    [
        (("cohort", "covariates"), ["age", "sex", "year", "bmi", "x"], "'bmi']  ", "'bmi', x]"),
        (("cohort", "covariates"), ["age", "year", "bmi"], "  sex,", ""),
        (("cohort", "empty"), "a: b", "empty:", "empty: 'a: b'"),
        (
            ("cohort", "codes"),
            ["b", "c"],
            "- a\r\n    # about b\r\n    - b   # why",
            "# about b\r\n    - b   # why\r\n    - c",
        ),
        (("cohort", "note"), "one", "|\r\n      two\r\n      lines", "one"),
        (("cohort", "new"), {"a": ["1"]}, "lines\r\n", "lines\r\n    new: {a: [1]}\r\n"),
        (("outcomes", "death"), {"event": "died", "time": "t"}, "days", "t"),
        (("outcomes", "fall"), {"event": "fell"}, "event:}", "event: fell }"),
    ],
)
def test_a_file_keeps_its_line_ends_its_indents_and_the_layout_of_its_lists(at, value, old, new):
    settings = parse(LAID_OUT, "").data
    settings[at[0]][at[1]] = value
    assert study_text(settings, LAID_OUT) == LAID_OUT.replace(old, new)


SETTINGS = st.recursive(
    WORDS | st.none(),
    lambda inner: st.lists(WORDS) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)
KEYS = ("covariates", "empty", "codes", "note", "death", "fall")


@given(st.dictionaries(st.sampled_from(KEYS), SETTINGS), st.sets(st.sampled_from(KEYS)))
def test_any_change_of_any_layout_is_read_back(changes, removed):
    settings = {
        name: {key: value for key, value in (block | changes).items() if key not in removed}
        for name, block in parse(LAID_OUT, "").data.items()
    }
    assert parse(study_text(settings, LAID_OUT), "").data == settings


def test_a_file_that_is_indented_with_tabs_can_be_changed():
    assert (
        study_text({"a": {"b": "1", "c": "3"}}, "a:\r\n\tb: 1\r\n\tc: 2\r\n") == "a:\r\n\tb: 1\r\n\tc: 3\r\n"
    )
