import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdps_duck.errors import InputError
from hdps_duck.study import concept_sets
from hdps_duck.study.code_list import MAX_CODES, Concept
from hdps_duck.study.concept_sets import read_concept_set

ITEM = {"concept": {"CONCEPT_ID": 7, "CONCEPT_NAME": "Ménière's disease"}, "includeDescendants": True}
SEVEN = [{"id": 7, "descendants": True, "mapped": False, "excluded": False}]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "set.json"

    def read_content(content):
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return read_concept_set(path, "outcomes.y")

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        {"items": [ITEM]},
        {"id": 1, "name": "x", "expression": {"items": [ITEM]}},
        [ITEM],
        {"items": [{"concept": {"conceptId": "7"}, "includeDescendants": "true", "isExcluded": None}]},
        *(json.dumps({"items": [ITEM]}, ensure_ascii=False).encode(name) for name in ("utf-8-sig", "utf-16")),
    ],
)
def test_each_form_in_which_a_concept_set_is_saved_reads_alike(read, content):
    assert read(content) == SEVEN


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"Concept Id,Exclude\n7,false", "Expecting value: line 1 column 1"),
        ({"items": []}, "it has no `items`"),
        ({"ConceptSets": [{"expression": {"items": [ITEM]}}]}, "it defines a whole cohort"),
        ([ITEM, {"concept": {}}], "item 2, concept, conceptid: field required"),
        ([ITEM | {"includeDescendents": True}], "item 1, includedescendents: extra inputs"),
        ([ITEM | {"isExcluded": "perhaps"}], "item 1, isexcluded"),
        ([{"concept": {"CONCEPT_ID": 1.5}}], "item 1, concept, conceptid"),
        ([ITEM | {"isExcluded": True}], "every item is excluded"),
        (b'{"items": [], "items": []}', "the same key twice"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param([0] * (MAX_CODES + 1), "50,001 items, and the limit is 50,000", id="long"),
    ],
)
def test_anything_else_is_refused_with_its_cause(read, content, reason):
    with pytest.raises(InputError, match=f"^outcomes.y: .*set.json is not a concept set: .*{reason}"):
        read(content)


def test_a_missing_or_oversized_file_is_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot be read"):
        read_concept_set(tmp_path / "absent.json", "key")
    monkeypatch.setattr(concept_sets, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read([ITEM])


KEYS = st.sampled_from(["items", "expression", "concept", "CONCEPT_ID", "isExcluded", "includeMapped", ""])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(ITEM),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
WHOLE = json.dumps({"items": [ITEM, ITEM]}).encode()
DAMAGED = st.builds(
    lambda at, cut, patch: WHOLE[:at] + patch + WHOLE[at + cut :],
    st.integers(0, len(WHOLE)),
    st.integers(0, 9),
    st.binary(max_size=4),
)


@settings(max_examples=200)
@given(DOCUMENTS | DAMAGED)
def test_any_file_gives_valid_concepts_or_a_message(read, content):
    try:
        concepts, message = read(content), None
    except InputError as error:
        concepts, message = [], str(error)
    assert [Concept(**concept) for concept in concepts] or "is not a concept set" in message
