"""Comparing the settings in a build's seal with those of a study.

They agree if they give the same SQL, however they were spelt: a default may be left out, and `{ref: x}` may
stand for the table x.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.warehouse.own_models import file_digests

# These models only show the selection, so finishing a study never reads them.
_UNREAD = ("hdps_selected", "hdps_wide")


def differences(
    seal: Mapping[str, Any],
    variables: Mapping[str, Any],
    defaults: Mapping[str, Any],
    own: Mapping[str, Path],
) -> list[str]:
    """A line for each setting that differs. `defaults` is the study with every setting filled in."""
    version = templates.call("hdps_version", "duckdb")
    if seal["version"] != version:
        return [f"They are from release {seal['version']} of hdps-duck, and this is {version}."]
    if problems := _other_files(seal["replaced"], own) + _other_schemas(seal["vars"], variables):
        return problems
    built, wanted = _without_schemas(seal["vars"]), _without_schemas(variables)
    if _models_sql(built, own) == _models_sql(wanted, own):
        return []
    blocks = {name: wanted.get(name) for name in (*built, "omop", "patients", "enrolment", "deaths")}
    lines = [
        f"{key}: {_shown(was)} in the build, but {_shown(now)} in the study."
        for key, was, now in _changes(built, blocks, defaults, ())
    ]
    return lines[:20] or ["The arms, outcomes or dimensions are in another order."]


def _other_files(built: Mapping[str, str], own: Mapping[str, Path]) -> list[str]:
    """The models that only one of the two replaces, or that they replace with different SQL."""
    wanted = file_digests(own)
    return [
        f"models.{name}: the build and the study do not use the same file for it."
        for name in templates.files("models")
        if name not in _UNREAD and wanted.get(name) != built.get(name)
    ]


def _other_schemas(built: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The sources that both give as `schema.table`, and differently."""
    return [
        f"{key}: {was} in the build, but {now} in the study."
        for key, was, now in _changes(built, wanted, {}, ())
        if key.endswith(".from")
        and all(isinstance(at, str) and "." in at for at in (was, now))
        and was.lower().split(".")[-2:] != now.lower().split(".")[-2:]
    ]


def _models_sql(variables: Mapping[str, Any], own: Mapping[str, Path]) -> list[str] | None:
    """The SQL of every model that finishing reads as it was built, or None if the vars are not valid."""
    given = {name: block for name, block in variables.items() if name != "id_type"}
    given["replaced_models"] = list(own)
    redone = templates.call("hdps_analysis_models", "duckdb")
    try:
        models = [
            templates.render(path, given)
            for name, path in templates.files("models").items()
            if name not in redone
        ]
    except InputError:
        return None
    return [model.sql for model in models if model.is_enabled]


def _without_schemas(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The vars with each table known by its last name, since only dbt knows the schema behind a `ref`."""
    given = _with_last_names(variables)
    if omop := given.get("omop"):
        omop = {"from": omop} if isinstance(omop, str) or "source" in omop else omop
        places = {key: _last_name(omop.get(key)) for key in ("from", "vocabulary")}
        tables = {name: _last_name(place) or "none" for name, place in (omop.get("tables") or {}).items()}
        given["omop"] = omop | places | {"tables": tables}
        if definitions := omop.get("cohorts"):  # the seal holds each one's digest, and not its queries
            given["omop"]["cohorts"] = {name: own | {"queries": {}} for name, own in definitions.items()}
    return given


def _with_last_names(block: Any) -> Any:
    if not isinstance(block, Mapping):
        return block
    return {key: _last_name(item) if key == "from" else _with_last_names(item) for key, item in block.items()}


def _last_name(place: Any) -> str | None:
    place = next(iter(place.values())) if isinstance(place, Mapping) else place
    return place and str(place[-1] if isinstance(place, list) else place).rpartition(".")[2].lower()


def _changes(built: Any, wanted: Any, defaults: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any, Any]]:
    """The key, the built value and the wanted value of each setting that differs."""
    if isinstance(built, Mapping) and isinstance(wanted, Mapping):
        filled = defaults if isinstance(defaults, Mapping) else {}
        for key in {**built, **wanted}:
            yield from _changes(
                built.get(key), wanted.get(key, filled.get(key)), filled.get(key), (*path, key)
            )
    elif str(built) != str(wanted) and (built or wanted):
        yield ".".join(path), built, wanted


def _shown(value: Any) -> str:
    return "not set" if value is None else "set" if isinstance(value, Mapping) else f"{value!s:.80}"
