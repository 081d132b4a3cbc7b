"""Write study-file.md, study.schema.json and dbt's known keys from the models. `make docs` runs this."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from hdps_duck.formats import listed
from hdps_duck.study.settings import Settings
from hdps_duck.study.study import Study

Schema = dict[str, Any]
INTRODUCTION = """# Study file reference

A study file is YAML. Codes and labels are text however they are typed, so `250.00`, `001` and `no` need no
quotes. A single value stands for a list of one, `none` switches an optional setting off, and an unknown key
is an error. For completion in an editor, put [study.schema.json](study.schema.json) beside the study and
start the file with `# yaml-language-server: $schema=study.schema.json`.

Keys that several blocks share are described once: [FileSettings](#filesettings) says how a file is written,
[Source](#source) where a table is, and [Codes](#codes) what a code list holds.

`make docs` generates this page from the models in `hdps_duck/study/`.
"""
DBT_BLOCKS = (
    *("omop", "patients", "enrolment", "deaths", "cohort", "outcomes", "dimensions"),
    *("analysis", "risk_score", "warehouse"),
)
KNOWN_KEYS = """{# `make docs` generates this file from the models in hdps_duck/study/. #}

{% macro hdps_known_keys() %}
    {#- For each kind of block, its keys, and the kind of block that each takes, if any. #}
    {{ return({
BLOCKS
    }) }}
{% endmacro %}
"""
TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true`, `false`"}

# The blocks that may also be written as one value, which their models expand before validation.
SHORT_FORMS: dict[str, Schema] = {
    "Omop": {"type": "string"},
    "FollowUp": {"enum": ["intention_to_treat", "as_treated"]},
    "OutcomeFollowUp": {"enum": ["intention_to_treat", "as_treated"]},
    "NegativeControls": {"type": "array", "items": {"type": "string"}},
    "RiskModel": {"type": "integer", "minimum": 1, "maximum": 14},
}


def with_short_forms(node: Any) -> Any:
    """The schema, with a block's short form allowed wherever the block is."""
    if isinstance(node, list):
        return [with_short_forms(item) for item in node]
    if not isinstance(node, dict):
        return node
    if short := SHORT_FORMS.get(node.get("$ref", "").rpartition("/")[2]):
        rest = {key: value for key, value in node.items() if key != "$ref"}
        return rest | {"anyOf": [{"$ref": node["$ref"]}, short]}
    return {key: with_short_forms(value) for key, value in node.items()}


def editor_schema(node: Any) -> Any:
    """The models' schema, widened to what people type: bare numbers as text, one value as a list, `none`."""
    if isinstance(node, list):
        return [editor_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: editor_schema(value) for key, value in node.items()}
    kind = node.get("type")
    if kind == "string" and not node.keys() & {"enum", "const"}:
        return node | {"type": ["string", "number", "boolean"]}
    if kind == "null":
        return {"enum": [None, "none"]}
    if kind == "array" and "items" in node:
        shape = {key: node.pop(key) for key in ("type", "items")}
        return node | {"anyOf": [shape, shape["items"]]}
    return node


def page(schema: Schema) -> str:
    """The reference: a section for each block, and then one for each group of keys that blocks share."""
    blocks = {"Study": schema} | schema["$defs"]
    order = ["Study"]
    for name in order:
        order += [found for found in dict.fromkeys(_references(blocks[name])) if found not in order]
    models = {model.__name__: model for model in _descendants(Settings)}
    heirs = Counter(base for name in order for base in _bases(models[name]))
    shared = [base for base, count in heirs.items() if count > 1 or base.__name__ in order]
    for base in shared:
        if base.__name__ not in order:
            order.append(base.__name__)
            blocks[base.__name__] = base.model_json_schema()
    sections = []
    for name in order:
        groups = [base.__name__ for base in _bases(models[name]) if base in shared]
        sections.append(_section(name, blocks[name], {group: blocks[group] for group in groups}))
    return "\n".join([INTRODUCTION, *sections])


def _descendants(model: type[Settings]) -> Iterator[type[Settings]]:
    for child in model.__subclasses__():
        if child.__module__.startswith("hdps_duck.study."):
            yield from (child, *_descendants(child))


def _bases(model: type[Settings]) -> list[type[Settings]]:
    """The models from which a block inherits keys, the nearest first."""
    return [base for base in model.__mro__[1:] if issubclass(base, Settings) and base.model_fields]


def _references(node: Any) -> Iterator[str]:
    """The names of the blocks that a part of the schema refers to, in their order."""
    if isinstance(node, dict) and "$ref" in node:
        yield node["$ref"].rpartition("/")[2]
    children = [v for k, v in node.items() if k != "$defs"] if isinstance(node, dict) else node
    for child in children if isinstance(children, list) else ():
        yield from _references(child)


def _section(name: str, block: Schema, groups: dict[str, Schema]) -> str:
    """A block's table, without the rows that stand unchanged in the section of one of its `groups`."""
    elsewhere = {row for group in groups.values() for row in _rows(group)}
    rows = [row for row in _rows(block) if row not in elsewhere]
    text = block.get("description", "")
    if groups:
        text += f"\nIt also takes the keys of {listed([_link(group) for group in groups])}."
    return "\n".join(
        [f"## {name}", "", text, "", "| Key | Values | Default | Meaning |", "|---|---|---|---|", *rows, ""]
    )


def _rows(block: Schema) -> Iterator[str]:
    for key, field in block.get("properties", {}).items():
        meaning = field.get("description", "See its section.")
        cells = (f"`{key}`", _values(field), _default(key, field, block), meaning)
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _values(field: Schema) -> str:
    if "$ref" in field:
        return _link(next(_references(field)))
    if "anyOf" in field:
        return ", ".join(dict.fromkeys(_values(option) for option in field["anyOf"]))
    if field.keys() & {"enum", "const"}:
        return ", ".join(dict.fromkeys(f"`{value}`" for value in field.get("enum", [field.get("const")])))
    if "items" in field:
        return f"list of {_values(field['items'])}"
    if isinstance(field.get("additionalProperties"), dict):
        return f"by name: {_values(field['additionalProperties'])}"
    if "prefixItems" in field:
        return "pair"
    return (TYPES | {"null": "`none`"}).get(field.get("type"), "file or table")


def _default(key: str, field: Schema, block: Schema) -> str:
    if key in block.get("required", ()):
        return "required"
    value = field.get("default")
    return "" if value in (None, [], {}) else f"`{json.dumps(value).replace(chr(34), '')}`"


def known_keys() -> str:
    """The macro that lists the keys of each block that the SQL models read."""
    blocks: dict[str, dict[str, str]] = {}
    Study.model_rebuild()
    blocks["Study"] = {name: _kind(Study.model_fields[name].annotation, blocks) for name in DBT_BLOCKS}
    entries = (f"{name!r}: {keys!r},".replace("': ", "':\0") for name, keys in sorted(blocks.items()))
    lines = [fill(entry, 110, initial_indent=" " * 8, subsequent_indent=" " * 12) for entry in entries]
    return KNOWN_KEYS.replace("BLOCKS", "\n".join(lines).replace("\0", " "))


def _kind(annotation: Any, blocks: dict[str, dict[str, str]]) -> str:
    """The name of the block that a setting takes, which is added to `blocks`, or '' for a plain value."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if (name := annotation.__name__) not in blocks:
            blocks[name] = {}  # a block may hold another of its own kind
            annotation.model_rebuild()
            fields = annotation.model_fields.items()
            blocks[name] = {field.alias or key: _kind(field.annotation, blocks) for key, field in fields}
        return name
    kinds = {_kind(part, blocks) for part in get_args(annotation)} - {""}
    if len(kinds) > 1:
        raise TypeError(f"{annotation} takes several kinds of block, which the macro cannot tell apart")
    return "".join("*" * (get_origin(annotation) is dict) + kind for kind in kinds)


def generated() -> dict[str, str]:
    """The content of each generated file, by name."""
    schema = with_short_forms(Study.model_json_schema())
    # A category's level may be its codes alone, which take `in` from the category.
    levels = schema["$defs"]["Category"]["properties"]["levels"]["anyOf"]
    codes = schema["$defs"]["Codes"]["properties"]["codes"]["anyOf"]
    levels[0]["additionalProperties"] = {"anyOf": [levels[0]["additionalProperties"], *codes]}
    levels.append({"type": "string"})
    return {
        "study-file.md": page(schema),
        "study.schema.json": json.dumps(editor_schema(schema), indent=1) + "\n",
        "../sql/macros/known_keys.sql": known_keys(),
    }


if __name__ == "__main__":
    for file, text in generated().items():
        (Path(__file__).parent / file).write_text(text, encoding="utf-8")
