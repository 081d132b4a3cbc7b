import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from docs.make_reference import generated

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCHEMA = json.loads(generated()["study.schema.json"])


def optional(schema):
    """The schema for a part of a study, in which nothing is required."""
    if isinstance(schema, dict):
        return {key: optional(value) for key, value in schema.items() if key != "required"}
    return [optional(item) for item in schema] if isinstance(schema, list) else schema


def as_json(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def test_the_generated_reference_is_current():
    stale = [name for name, text in generated().items() if (ROOT / "docs" / name).read_text("utf-8") != text]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_schema_accepts_the_studies_of_the_docs_and_examples_and_no_misspelt_key():
    texts = [
        text
        for page in PAGES
        for text in re.findall(r"^```yaml\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    ]
    texts += [path.read_text("utf-8") for path in (ROOT / "examples").rglob("*.yml")]
    studies = [
        given
        for given in map(as_json, texts)
        if given.keys() & {"cohort", "dimensions", "analysis", "risk_score"}
    ]
    validator = jsonschema.Draft202012Validator(optional(SCHEMA))
    assert len(studies) > 10
    assert [
        (error.json_path, error.message[:80]) for study in studies for error in validator.iter_errors(study)
    ] == []
    assert not validator.is_valid({"analysis": {"kk": 1}})
