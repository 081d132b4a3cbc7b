"""Staging a table that has `computed` columns: a view that adds them to the columns that the table has."""

from collections.abc import Callable
from dataclasses import replace

from hdps_duck.names import normalised_name
from hdps_duck.sources.reader import Kind, Request, source_sql
from hdps_duck.study.source import Computed

Stage = Callable[[Request], dict[str, str]]  # stages a table's own columns, and gives their types


def stage_with_computed(request: Request, stage: Stage) -> dict[str, str]:
    """Stage the columns that the computed ones need, and then add each asked one by a further view."""
    computed, kinds = request.source.computed, _needed_columns(request)
    spelling = {normalised_name(name): name for name in kinds}
    own = {name: kind for name, kind in kinds.items() if name not in computed}
    relation = f"{request.name}_own"
    keys = tuple(name for name in own if name not in request.columns)
    types = stage(replace(request, columns=own, name=relation, keys=keys))
    for number, name in enumerate(name for name in computed if name in kinds):
        rule, view = _respelt(computed[name], spelling), f"{request.name}_with_{number}"
        if rule.look_up:
            other = _other_table(request, rule, kinds[name], kinds[str(rule.by)], f"{view}_other")
            types[name] = stage(other)[rule.look_up]
            _refuse_unclear_keys(request, rule, relation, other.name)
            query = source_sql("computed.looked_up", table=relation, name=name, rule=rule, other=other.name)
        else:
            types[name] = "bigint" if rule.difference else "date"
            query = source_sql("computed.worked_out", table=relation, name=name, rule=rule)
        request.run("conversions.create_staged", name=view, form="view", query=query)
        relation = view
    query = source_sql("computed.only", table=relation, columns=request.columns)
    request.run("conversions.create_staged", name=request.name, form="view", query=query)
    return {name: types[name] for name in request.columns}


def _needed_columns(request: Request) -> dict[str, Kind]:
    """The asked columns, and all those that they are computed from, each with its kind."""
    kinds = dict(request.columns)
    for name, rule in reversed(request.source.computed.items()):
        if name not in kinds:
            continue
        kind: Kind = "integer" if rule.difference else "date"
        if not rule.look_up and kinds[name] != kind and (kind == "date" or kinds[name] == "date"):
            raise _wrong_kind(request, name, kind)
        for operand in rule.operands:
            if kinds.setdefault(_as_asked(operand, kinds), kind) != kind:
                raise _wrong_kind(request, operand, kind)
        if rule.by:
            kinds.setdefault(_as_asked(rule.by, kinds), "id")
    return kinds


def _as_asked(column: str, kinds: dict[str, Kind]) -> str:
    """A column's name as the study has spelt it already, so that it is staged once."""
    return next((name for name in kinds if normalised_name(name) == normalised_name(column)), column)


def _wrong_kind(request: Request, column: str, kind: Kind) -> Exception:
    held = "dates" if kind == "date" else "whole numbers"
    return request.problem("computed", f"{column!r} has {held} here, but the study also reads it otherwise.")


def _respelt(rule: Computed, spelling: dict[str, str]) -> Computed:
    """The rule with the names under which its columns were staged."""
    changes: dict[str, object] = {
        key: [spelling[normalised_name(column)] for column in getattr(rule, key)]
        for key in ("earliest", "latest", "difference")
    }
    return rule.model_copy(update=changes | {"by": rule.by and spelling[normalised_name(rule.by)]})


def _other_table(request: Request, rule: Computed, kind: Kind, key_kind: Kind, name: str) -> Request:
    """The table in which a column is looked up. It is taken to be written as the first one is."""
    source = request.source.model_copy(update={"from_": rule.in_, "filter": {}, "computed": {}})
    columns = {str(rule.by): key_kind, str(rule.look_up): kind}
    return replace(request, source=source, columns=columns, name=name, optional=(), roles={})


def _refuse_unclear_keys(request: Request, rule: Computed, table: str, other: str) -> None:
    """A key with two values would double its rows, and one with none would quietly leave them blank."""
    for (key,) in request.run("computed.key_with_two_values", other=other, rule=rule):
        text = f"{rule.by} {key} is in rows that differ in {rule.look_up}. Keep one row for each."
        raise request.problem(str(rule.in_), text)
    for key, keys in request.run("computed.keys_not_found", table=table, other=other, rule=rule):
        raise request.problem(
            str(rule.in_),
            f"it has no row for {keys:,} value(s) of {rule.by}, such as {key}, so their {rule.look_up} is "
            "unknown. Check that no part of the table is missing.",
        )
