"""The user's replacements of models, and what each must keep of the model that it replaces."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from hdps_duck.errors import InputError
from hdps_duck.sources.paths import not_found, resolve
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render
from hdps_duck.warehouse.engines.engine import Engine, ModelError


def own_models(study: Study) -> dict[str, Path]:
    """The file of each model that the study replaces."""
    known, own = files("models"), {}
    for name, file in study.models.items():
        if name not in known:
            nearest = " or ".join(get_close_matches(name, known, n=2, cutoff=0))
            raise InputError(f"models: there is no model {name!r}. Did you mean {nearest}?")
        own[name] = resolve(file, study.folder).absolute()
        if not own[name].is_file():
            raise InputError(f"models.{name}: {file}: {not_found(file, study.folder)}")
    return own


def refuse_cycle(model: str, refs: Callable[[str], list[str]]) -> None:
    """A replacement may read only the models that come before it."""
    waiting, seen = [model], {model}
    while waiting:
        reader = waiting.pop()
        if model in (read := refs(reader)):
            route = "itself" if reader == model else f"{reader}, which is built from it"
            raise InputError(f"models.{model}: it reads {route}. Read only models that come before it.")
        waiting += set(read) - seen
        seen.update(read)


def original_columns(model: str, variables: Mapping[str, Any]) -> list[str]:
    """The columns that the package's own model names, which later models may read."""
    import sqlglot

    original = render(files("models")[model], variables)
    if not original.config.get("enabled", True):
        raise InputError(f"models.{model}: this study does not use that model. Remove the line.")
    query = sqlglot.parse_one(original.sql, read="duckdb")
    return [name for name in getattr(query, "named_selects", []) if name != "*"]


def refuse_missing_columns(model: str, found: list[str], expected: list[str]) -> None:
    if missing := [name for name in expected if name.lower() not in map(str.lower, found)]:
        problem = f"it has no column {', '.join(missing)}. Later models expect {', '.join(expected)}."
        raise InputError(f"models.{model}: {problem}")


@contextmanager
def checking_own(
    model: str, own: Mapping[str, Path], variables: Mapping[str, Any], engine: Engine
) -> Iterator[None]:
    """Around the making of a model: if it is the user's, hold it to the original's columns and key."""
    if model not in own:
        yield
        return
    expected = original_columns(model, variables)
    try:
        yield
    except ModelError as error:
        raise InputError(f"models.{model} ({own[model].name}): {error}") from None

    def fetch(statement: str, **given: Any) -> Any:
        given["relation"] = engine.relation(model)
        return engine.fetch(model, render(files("engines/server")[statement], given).sql)

    refuse_missing_columns(model, fetch("rows", none=True).column_names, expected)
    for key in model_keys(model):
        for row in fetch("repeated", columns=key).to_pylist():
            raise InputError(
                f"models.{model}: it must have one row for each {', '.join(key)}, none of them null, "
                f"but {', '.join(map(str, row.values()))} breaks that. Correct {own[model].name}."
            )


def model_keys(model: str) -> Iterator[list[str]]:
    """The columns of each `hdps_key` test that dbt runs on a model."""
    for path in files("models")[model].parent.glob("*.yml"):
        for described in yaml.safe_load(path.read_bytes()).get("models", []):
            tests = described.get("data_tests", []) if described["name"] == model else []
            yield from (test["hdps_key"]["arguments"]["columns"] for test in tests if "hdps_key" in test)
