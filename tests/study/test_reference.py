"""The reference and the schema that `make docs` writes."""

import json
import re

import pytest

from docs.make_reference import generated
from hdps_duck import InputError, load_study
from hdps_duck.registry import ENGINES, FORMATS, METHODS
from hdps_duck.study.settings import accepted_values
from hdps_duck.study.source import FileSettings

STUDY = {"cohort": {"from": "c.csv", "comparator": "A"}, "outcomes": {"y": {"event": "y"}}}


@pytest.fixture(scope="module")
def sections():
    return dict(part.split("\n", 1) for part in generated()["study-file.md"].split("\n## ")[1:])


def keys_in(section):
    return set(re.findall(r"^\| `(\w+)`", section, re.MULTILINE))


def test_each_key_of_a_block_is_in_its_section_or_in_one_that_it_links_to(sections):
    schema = json.loads(generated()["study.schema.json"])
    for name, block in ({"Study": schema} | schema["$defs"]).items():
        shared = re.findall(r"\[(\w+)\]", "".join(re.findall("It also takes.*", sections[name])))
        assert set().union(*(keys_in(sections[each]) for each in (name, *shared))) == set(block["properties"])


def test_the_settings_of_files_and_of_code_lists_are_described_once(sections):
    for key in (*accepted_values(FileSettings), "filter", "codes", "except", "concept_set", "or"):
        assert sum(key in keys_in(section) for section in sections.values()) == 1, key


def test_a_registered_method_is_listed(sections):
    METHODS.register("toy", METHODS["matching"])
    try:
        files = generated()
    finally:
        METHODS.unregister("toy")
    assert "`toy`" not in sections["Analysis"] and re.search(
        r"\| `adjustment` .*`toy`", files["study-file.md"]
    )
    assert (
        "toy"
        in json.loads(files["study.schema.json"])["$defs"]["Analysis"]["properties"]["adjustment"]["enum"]
    )


def test_a_registered_format_or_engine_is_accepted_and_listed():
    given = STUDY | {"database": "toy://here", "cohort": STUDY["cohort"] | {"format": "toy"}}
    with pytest.raises(InputError, match=r"(?s)database: give a DuckDB file.*'toy' is not allowed"):
        load_study(given)
    FORMATS.register("toy", "absent.module:read")
    ENGINES.register("toy://", "absent.module:Engine")
    try:
        study, files = load_study(given), generated()
    finally:
        FORMATS.unregister("toy")
        ENGINES.unregister("toy://")
    assert (study.database, study.cohort.format) == ("toy://here", "toy")
    assert "`toy`" in files["study-file.md"] and "`toy://`" in files["study-file.md"]
    assert '"toy"' in files["study.schema.json"]
