"""Whether the settings in a seal are a study's.

They are if they give the same SQL, however they were spelt, as with a default left out or `{ref: x}` for x.
"""

from collections.abc import Iterator, Mapping
from hashlib import md5
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.templates import call, files, render

# They only show the selection, so finishing a study never reads them.
_UNREAD = ("hdps_selected", "hdps_wide")


def digests(own: Mapping[str, Path]) -> dict[str, str]:
    """As the dbt hook takes them: of each file's words, whatever the space between."""
    words = {name: " ".join(path.read_text(encoding="utf-8-sig").split()) for name, path in own.items()}
    return {name: md5(text.encode(), usedforsecurity=False).hexdigest() for name, text in words.items()}


def differences(
    seal: Mapping[str, Any],
    variables: Mapping[str, Any],
    defaults: Mapping[str, Any],
    own: Mapping[str, Path],
) -> list[str]:
    """A line for each setting that differs. `defaults` is the study with every setting filled in."""
    version = call("hdps_version", "duckdb")
    if seal["version"] != version:
        return [f"They are from release {seal['version']} of hdps-duck, and this is {version}."]
    ours, theirs = digests(own), seal["replaced"]
    replaced = [
        f"models.{name}: the build and the study do not use the same file for it."
        for name in files("models")
        if name not in _UNREAD and ours.get(name) != theirs.get(name)
    ]
    built, wanted = _by_table(seal["vars"]), _by_table(variables)
    schemas = [
        f"{key}: {was} in the build, but {now} in the study."
        for key, was, now in _changes(seal["vars"], variables, {}, ())
        if key.endswith(".from")
        and all(isinstance(at, str) and "." in at for at in (was, now))
        and was.lower().split(".")[-2:] != now.lower().split(".")[-2:]
    ]
    if replaced or schemas or _sql(built) == _sql(wanted):
        return replaced + schemas
    changes = _changes(
        built,
        {name: wanted.get(name) for name in (*built, "omop", "patients", "enrolment", "deaths")},
        defaults,
        (),
    )
    lines = [
        f"{key}: {_shown(was)} in the build, but {_shown(now)} in the study." for key, was, now in changes
    ]
    return lines[:20] or ["The arms, outcomes or dimensions are in another order."]


def _sql(variables: Mapping[str, Any]) -> list[str] | None:
    given = {name: block for name, block in variables.items() if name != "id_type"}
    unsealed = call("hdps_unsealed_models", "duckdb")
    try:
        rendered = [render(path, given) for name, path in files("models").items() if name not in unsealed]
    except InputError:
        return None
    return [model.sql for model in rendered if model.config.get("enabled", True)]


def _by_table(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The vars with each place as its last name, since only dbt knows the schema behind a `ref`."""
    given = _bare(variables)
    if omop := given.get("omop"):
        omop = {"from": omop} if isinstance(omop, str) or "source" in omop else omop
        places = {key: _last_name(omop.get(key)) for key in ("from", "vocabulary")}
        tables = {name: _last_name(place) or "none" for name, place in (omop.get("tables") or {}).items()}
        given["omop"] = omop | places | {"tables": tables}
    return given


def _bare(block: Any) -> Any:
    if not isinstance(block, Mapping):
        return block
    return {key: _last_name(item) if key == "from" else _bare(item) for key, item in block.items()}


def _last_name(place: Any) -> str | None:
    place = next(iter(place.values())) if isinstance(place, Mapping) else place
    return place and str(place[-1] if isinstance(place, list) else place).rpartition(".")[2].lower()


def _changes(built: Any, wanted: Any, defaults: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any, Any]]:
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
