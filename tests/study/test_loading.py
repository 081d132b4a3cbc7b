import copy
import json
import random
import re
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.study.settings import accepted_values
from hdps_duck.study.yaml_text import parse

STUDY = """\
name: Café study
cohort:
  from: data/cohort.csv
  comparator: no
  covariates: [age, sex]
outcomes:
  death: {event: died}
dimensions:
  dx:
    from: dx.csv
    date: day
    exclude: [250.00, 001, 290*]
analysis:
  k: 50
  estimand: att
"""
JARGON = re.compile(
    r"Input should|Value error|function-|constrained-|literal\[|pydantic|Field required|instance of"
)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "study.yml").write_bytes(text.encode(encoding))
        return load_study(tmp_path / "study.yml")

    return load


def test_codes_and_labels_keep_their_spelling(load, tmp_path):
    study = load(STUDY)
    assert study.dimensions["dx"].exclude == ["250.00", "001", "290*"]
    assert (study.cohort.comparator, study.analysis.k, study.folder) == ("no", 50, tmp_path)


def test_a_filler_x_is_part_of_a_code(load):
    codes = ["I10.X", "W19.XXXA", "XaIyx"]
    assert load(STUDY.replace("250.00, 001, 290*", ", ".join(codes))).dimensions["dx"].exclude == codes


TYPED = {
    "windows": "\ufeff" + STUDY.replace("\n", " \r\n"),
    "tabs": STUDY.replace("  ", "\t").replace(": ", ":\t"),
    "no-break spaces": STUDY.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
    "curly quotes": STUDY.replace("290*", "“290*”").replace(": no", ": ‘no’"),
    "commas": STUDY.replace("[age, sex]", "age, sex").replace("[250.00, 001, 290*]", "250.00,001, 290*,"),
    "block list": STUDY.replace(" [age, sex]", "\n  - age\n  -\n  - sex"),
    "empty blocks": STUDY.replace("  comparator", "  targets:\n  filter: ~\n  comparator")
    + "sensitivity:\nresources:\n",
    "markers": f"---\n{STUDY}---\n",
    "case": STUDY.replace("att", "ATT"),
    "merge": STUDY.replace("  k: 50", "  <<: {k: 50, estimand: ate}"),
    "no space before a bracket": STUDY.replace(
        "death: {event: died}", "{death:{event: died, time:, value:}}"
    ),
    "line separators": STUDY.replace("\n", "\u2028"),
    "old line ends": STUDY.replace("\n", "\r"),
    "a version": f"%YAML 1.2\n---\n{STUDY}",
    "json": json.dumps(parse(STUDY, "").data, indent="\t"),
}


@pytest.mark.parametrize("text", TYPED.values(), ids=TYPED)
def test_a_study_is_the_same_however_it_is_typed(load, text):
    assert load(text).model_dump() == load(STUDY).model_dump()


def test_a_colon_before_a_bracket_stays_in_text(load):
    study = load(STUDY.replace("Café study", "a, b:[c]").replace("290*", "'x:,y'"))
    assert (study.name, study.dimensions["dx"].exclude[-1]) == ("a, b:[c]", "x:,y")


def test_a_valid_study_loads_nothing_that_it_does_not_need(tmp_path):
    (path := tmp_path / "study.yml").write_text(STUDY, "utf-8")
    script = "import sys, hdps_duck; hdps_duck.load_study(sys.argv[1]); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script, path], text=True).split())
    spare = {f"hdps_duck.study.{name}" for name in ("mistakes", "saving", "concept_sets", "historical")}
    assert "hdps_duck.study.loading" in loaded and loaded.isdisjoint({*spare, "yaml"})


def test_encodings(load):
    assert load(STUDY, "utf-16") == load("\ufeff" + STUDY, "utf-16-be") == load(STUDY)
    with pytest.raises(InputError, match="Save the study file as UTF-8"):
        load(STUDY, "cp1252")


@pytest.mark.parametrize("typed", [r"C:\new\table.csv", r'"C:\new\table.csv"', r'"C:\\new\\table.csv"'])
def test_windows_paths(load, typed):
    assert load(STUDY.replace("dx.csv", typed)).dimensions["dx"].from_ == r"C:\new\table.csv"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "k: 50",
            "k: many",
            "line 14: analysis.k: 'many' is not allowed here. Give a whole number or 'auto' or 'all'.",
        ),
        ("k: 50", "k: -1", "Give a number of at least 0 or 'auto' or 'all'."),
        ("k: 50", "k:", "analysis.k: it has no value"),
        ("att", "overlaps", "Did you mean 'overlap'?"),
        ("k: 50", "adjustment: IPTW", "Did you mean 'weighting'?"),
        ("date: day", "code: [dx1, dx2]", "list the rest under `other_codes`"),
        ("290*", "290.x", "dimensions.dx.exclude: '290.x': x is not a wildcard. Write '290*'."),
        ("290*", "I50.1x", "Write 'I50.1*'."),
        ("290*", "290-294", "looks like a range"),
        ("290*", "290%", "the only wildcard"),
        ("290*", "29?", "line 12: 'exclude: [250.00, 001, 29?]' cannot be read as YAML"),
        ("290*", "*.1", "line 12: `*.1` repeats no earlier `&`. Put it in quotes"),
        ("Café study", "! study", "line 1: a value that starts with `!` needs quotes"),
        ("name:", "%YAML 1.7\n---\nname:", "Remove the line that starts with `%YAML`"),
        ("k: 50", "k: \x07", "line 14: it holds a control character"),
        ("[age, sex]", "[age, died]", "line 5: cohort.covariates: 'died' is part of the outcome"),
        ("[age, sex]", "[treatment]", "line 5: cohort.covariates: 'treatment' is the id or the treatment"),
        ("[age, sex]", "[Entry_Key]", "line 5: cohort.covariates: the name 'Entry_Key' is reserved"),
        ("k: 50", "horizons: 30", "line 13: analysis: `horizons` needs an outcome with follow-up time"),
        ("name:", "resources: {threads: 1025}\nname:", "threads: '1025' is not allowed here"),
        ("k: 50", "k: 50\n  k: 60", "line 15: 'k' is given twice, here and on line 14"),
        ("  comparator: no\n", "", "line 2: cohort: `comparator` is missing"),
        ("no", "[a, b]", "cohort.comparator: a list is not allowed here"),
        ("290*", "*", "line 12: 'exclude: [250.00, 001, *]' cannot be read as YAML. Put a value that starts"),
        ("290*", "*290", "line 12: `*290` repeats no earlier `&`. Put it in quotes"),
        ("290*", "“290, 291”", "curly quote"),
        ("day", "day\n    date_format: %d/%m/%Y", "line 12: 'date_format: %d/%m/%Y' cannot"),
        (
            "[age, sex]",
            "[age, sex",
            "line 5: 'covariates: [age, sex' cannot be read as YAML. Check that its br",
        ),
        ("k: 50", "k:50", "line 14: 'k:50' cannot be read as YAML. Put a space after the colon"),
        ("event: died", "event:died", "Put a space after the colon"),
        ("Café study", "Study: one", "holds a colon in quotes"),
        ("  k: 50", "\tk: 50", "line 14: it is indented with a tab"),
        ("  death: {event: died}\n", "", "outcomes: it is empty"),
        ("name:", "format_version: 2\nnovelty: 1\nname:", "2 is newer than the 1 that this release reads"),
        ("dx.csv", "[a.csv, b.csv]", "dimensions.dx.from: ['a.csv', 'b.csv'] is not a source"),
        ("dx.csv", "!!python/name:os.system", "needs quotes"),
        (STUDY, f"```yaml\n{STUDY}```\n", "line 1: '```yaml' cannot be read as YAML. Remove the lines of"),
        (STUDY, "# nothing\n", "it is empty"),
        (STUDY, "id,code\n1,2\n", "not a block"),
        ("analysis:", "---\nanalysis:", "second document"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_remedy(load, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(STUDY.replace(old, new))


def test_all_problems_come_at_once_and_each_only_once(load):
    text = (
        STUDY.replace("name", "nmae")
        .replace("comparator", "comparater")
        .replace("50", "x")
        .replace("event", "evnt")
    )
    with pytest.raises(InputError) as raised:
        load(text)
    assert re.findall(r"line (\d+)", str(raised.value)) == ["1", "4", "7", "14"]
    assert "Did you mean 'comparator'?" in str(raised.value)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 3_000_000, "2,000,000 bytes"),
        ("a: " + "[" * 100_000, "nest 30 deep"),
        (CHAIN, "nest 30 deep"),
        (LAUGHS, "500,000 values"),
        ("a: &a [*a]", "repeats no earlier"),
    ],
    ids=["size", "nesting", "nesting by aliases", "aliases", "cycle"],
)
def test_limits(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_missing_file_or_a_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        load_study(tmp_path / "absent.yml")
    with pytest.raises(InputError, match="hdps-duck init"):
        load_study(tmp_path)


def test_a_dict_may_hold_pythons_own_types():
    frame = pd.DataFrame({"age": [1], "sex": [0]})
    given = {
        "database": Path("a.duckdb"),
        "cohort": {"from": frame, "comparator": False, "targets": (True, 2), "covariates": frame.columns},
        "outcomes": {30: {"event": "died"}},
        "dimensions": {"dx": {"from": Path("dx.csv"), "exclude": {401, 290}, "filter": {"kind": 1}}},
        "analysis": {"k": np.int64(5), "stabilize": np.False_},
    }
    study = load_study(given)
    assert study.cohort.from_ is frame
    assert (study.cohort.comparator, study.cohort.targets) == ("false", ["true", "2"])
    assert (study.database, study.cohort.covariates, list(study.outcomes)) == (
        "a.duckdb",
        ["age", "sex"],
        ["30"],
    )
    assert (study.dimensions["dx"].exclude, study.dimensions["dx"].filter) == (
        ["290", "401"],
        {"kind": ["1"]},
    )
    assert (study.analysis.k, study.analysis.stabilize) == (5, False)
    with pytest.raises(InputError, match=r"analysis\.k"):
        load_study(given | {"analysis": {"k": True}})
    given["dimensions"]["again"] = given
    with pytest.raises(InputError, match="contain itself"):
        load_study(given)


PIECES = [
    *"{}[]:,-&*!|>'\"%@`#?\t\n \0\\“\x85\u2028",
    "<<: ",
    "&a ",
    "*a",
    "~",
    "---\n",
    ": {}",
    ": []",
    "1e999",
    "²",
]
PIECES += [
    '"\\U99999999"',
    '"\\ud800"',
    "folder: ",
    "format_version: ",
    "sensitivity: {a: ",
    "9" * 5000,
    "%YAML 1.1\n",
]


def test_a_mangled_study_loads_or_gets_a_plain_message(load):
    generator, refused = random.Random(1), 0
    for _ in range(600):
        text = STUDY
        for _ in range(generator.randint(1, 3)):
            at = generator.choice([found.end() for found in re.finditer(r"\b|: |\n", text)])
            text = text[:at] + generator.choice(PIECES) + text[at + generator.choice([0, 0, 1, 4, 20]) :]
        try:
            load(text)
        except InputError as error:
            refused += 1
            assert "study.yml" in str(error) and not JARGON.search(str(error)), text
    assert 300 < refused < 600


JUNK = [
    None,
    "",
    "x",
    "-1",
    "1e400",
    "a\0",
    "a, b",
    [],
    ["x"],
    [["x"]],
    [{}],
    {},
    {"x": "y"},
    {"x": None},
    1.5,
    True,
    10**30,
]
RICH = {
    "omop": {"from": "cdm"},
    "cohort": {
        "comparator": "a",
        "arms": {"a": {"in": "drugs", "codes": "1"}, "b": {"in": "drugs", "codes": "2"}},
    },
    "outcomes": {"y": {"in": "conditions", "codes": "3"}},
    "dimensions": {"drugs": {}, "dx": {"from": "dx.csv", "date": "day"}},
    "analysis": {},
    "sensitivity": {"s": {}},
}


def test_any_value_under_any_key_loads_or_gets_a_plain_message():
    study, generator = load_study(RICH), random.Random(1)
    blocks = {(): study, ("cohort", "arms", "a"): study.cohort.arms["a"]}
    blocks |= {(key,): getattr(study, key) for key in ("omop", "cohort", "analysis")}
    blocks |= {
        (key, name): own
        for key in ("outcomes", "dimensions", "sensitivity")
        for name, own in getattr(study, key).items()
    }
    for at, block in blocks.items():
        for key in accepted_values(type(block)):
            for value in generator.sample(JUNK, 4):
                given = copy.deepcopy(RICH)
                reduce(getitem, at, given)[key] = value
                try:
                    load_study(given)
                except InputError as error:
                    assert not JARGON.search(str(error)) and "another value" not in str(error), (
                        at,
                        key,
                        value,
                    )
