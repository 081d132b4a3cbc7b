"""The user's replacements of models, and what each must keep of the model that it replaces."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from hashlib import md5
from pathlib import Path

import sqlglot
from ruamel.yaml import YAML

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.sources.paths import not_found, resolve
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import Engine, ModelError
from hdps_duck.warehouse.plan import Model, Plan


def own_models(study: Study) -> dict[str, Path]:
    """The file of each model that the study replaces."""
    known, own = templates.files("models"), {}
    for name, file in study.models.items():
        if name not in known:
            nearest = " or ".join(get_close_matches(name, known, n=2, cutoff=0))
            raise InputError(f"models: there is no model {name!r}. Did you mean {nearest}?")
        own[name] = resolve(file, study.folder).absolute()
        if not own[name].is_file():
            raise InputError(f"models.{name}: {file}: {not_found(file, study.folder)}")
    return own


def create_own(model: Model, plan: Plan, engine: Engine) -> None:
    """Build a user's model, and hold it to the columns and the key of the original."""
    name, file, relation = model.name, plan.own[model.name].name, engine.relation(model.table)
    expected = original_columns(name, plan)
    try:
        engine.create(model.table, model.rendered.sql, view=model.rendered.is_view)
    except ModelError as error:
        raise InputError(f"models.{name} ({file}): {error}") from None
    columns = engine.fetch(name, engine.sql("no_rows", sql=engine.sql("all_rows", relation=relation)))
    refuse_missing_columns(name, columns.column_names, expected)
    for key in model_keys(name):
        broken = engine.fetch(name, engine.sql("broken_keys", relation=relation, columns=key, limit=1))
        for row in broken.to_pylist():
            raise InputError(
                f"models.{name}: it must have one row for each {', '.join(key)}, none of them null, "
                f"but {', '.join(map(str, row.values()))} breaks that. Correct {file}."
            )


def original_columns(model: str, plan: Plan) -> list[str]:
    """The columns that the package's own model names, which later models may read."""
    variables = {**plan.variables, "replaced_models": list(plan.own)}
    original = templates.render(templates.files("models")[model], variables)
    if not original.is_enabled:
        raise InputError(f"models.{model}: this study does not use that model. Remove the line.")
    query = sqlglot.parse_one(original.sql, read="duckdb")
    return [name for name in getattr(query, "named_selects", []) if name != "*"]


def refuse_missing_columns(model: str, found: list[str], expected: list[str]) -> None:
    if missing := [name for name in expected if name.lower() not in map(str.lower, found)]:
        problem = f"it has no column {', '.join(missing)}. Later models expect {', '.join(expected)}."
        raise InputError(f"models.{model}: {problem}")


def model_keys(model: str) -> Iterator[list[str]]:
    """The columns of each `hdps_key` test that dbt runs on a model."""
    for path in templates.files("models")[model].parent.glob("*.yml"):
        for described in YAML(typ="safe", pure=True).load(path).get("models", []):
            tests = described.get("data_tests", []) if described["name"] == model else []
            yield from (test["hdps_key"]["arguments"]["columns"] for test in tests if "hdps_key" in test)


def file_digests(own: Mapping[str, Path]) -> dict[str, str]:
    """A digest of each file's words, whatever the space between them, as dbt's hook puts in hdps_seal."""
    words = {name: " ".join(path.read_text(encoding="utf-8-sig").split()) for name, path in own.items()}
    return {name: md5(text.encode(), usedforsecurity=False).hexdigest() for name, text in words.items()}
