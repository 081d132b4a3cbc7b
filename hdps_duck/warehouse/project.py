"""The files under sql/, rendered with the small part of dbt's Jinja context that they use."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import resources
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from hdps_duck.errors import InputError

ROOT = Path(str(resources.files("hdps_duck.sql")))
_PARENTS = {"databricks": "spark", "redshift": "postgres"}  # as dbt's adapters inherit their macros


@dataclass
class Rendered:
    """One file as SQL, with the models that it reads and what it passed to `config`."""

    sql: str = ""
    refs: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Rendering:
    dialect: str
    variables: Mapping[str, Any]
    relation: Callable[[str], str]
    result: Rendered


class _Return(Exception):
    """Carries the value of `return(...)` out of a macro."""


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    """Jinja's cache in the user's private temporary folder. A full disk only loses the saving."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


_rendering: ContextVar[_Rendering] = ContextVar("rendering")


@cache
def files(folder: str) -> dict[str, Path]:
    """The SQL files of a folder, such as `models` or `tests`, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).rglob("*.sql"))}


def call(macro: str, dialect: str, /, *arguments: Any, **variables: Any) -> Any:
    """What one macro gives for a dialect, under these vars."""
    with _rendering_as(_Rendering(dialect, variables, str, Rendered())):
        return _call_macro(macro, *arguments)


def macros_of(dialect: str) -> str:
    """The text of every macro that dispatch may choose for a dialect."""
    names = {name.partition("__")[2] for name in _macro_texts() if name.startswith("default__")}
    return "\n".join(_macro_texts()[_dispatched(name, dialect)] for name in sorted(names))


def checks_after(model: str) -> list[Path]:
    """The data tests whose `meta` says that they run once this model is built."""
    return [path for path in files("tests").values() if f"'after': '{model}'" in _text(path)]


def render(
    path: Path, variables: Mapping[str, Any], dialect: str = "duckdb", relation: Callable[[str], str] = str
) -> Rendered:
    """Render a file. `relation` turns a model's name into what `ref` writes. Vars are never rendered."""
    result = Rendered()
    with _rendering_as(_Rendering(dialect, variables, relation, result)):
        result.sql = _template(path).render().strip() if path.is_relative_to(ROOT) else _render_own(path)
    return result


@contextmanager
def _rendering_as(rendering: _Rendering) -> Iterator[None]:
    token = _rendering.set(rendering)
    try:
        yield
    finally:
        _rendering.reset(token)


def _render_own(path: Path) -> str:
    """A user's file. It is read afresh, and as in dbt its Jinja cannot reach Python."""
    try:
        template = _environment(SandboxedEnvironment).from_string(path.read_text(encoding="utf-8-sig"))
        return template.render().strip().removesuffix(";")
    except (jinja2.TemplateError, OSError, UnicodeError, KeyError, TypeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(f"{path}{line}: this model does not render ({error}). Correct the file.") from None


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _template(path: Path) -> jinja2.Template:
    return _environment().get_template(str(path))


@cache
def _macro_texts() -> dict[str, str]:
    pattern = re.compile(r"{%-?\s*macro\s+(\w+).*?endmacro\s*-?%}", re.DOTALL)
    paths = sorted((ROOT / "macros").rglob("*.sql"))
    return {found[1]: found[0] for path in paths for found in pattern.finditer(_text(path))}


@cache
def _macro(name: str) -> Callable[..., Any]:
    """Compiled alone, as in dbt, so that `return` in a macro that it calls ends that macro only."""
    return getattr(_environment().get_template(name).module, name)


@cache
def _environment(kind: type[jinja2.Environment] = jinja2.Environment) -> jinja2.Environment:
    environment = kind(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FunctionLoader(lambda name: _macro_texts().get(name) or _text(Path(name))),
    )
    if kind is jinja2.Environment:
        # Compiling would take a third of a small study's time. The cache holds this package's files alone.
        with suppress(OSError, RuntimeError):
            environment.bytecode_cache = _BytecodeCache(pattern="hdps_duck_%s.cache")
    environment.globals.update(context())
    return environment


def context() -> dict[str, Any]:
    """What a file may call. A macro is compiled when it is first called."""
    macros = {name: partial(_call_macro, name) for name in _macro_texts()}
    return macros | {
        "adapter": SimpleNamespace(dispatch=_dispatch),
        "config": _config,
        "exceptions": SimpleNamespace(raise_compiler_error=_refuse),
        "hdps_duck": SimpleNamespace(**macros),
        "project_name": "",
        "ref": _ref,
        "return": _return,
        "source": _source,
        "tojson": json.dumps,
        "var": _var,
    }


def _call_macro(name: str, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return _macro(name)(*args, **kwargs)
    except _Return as returned:
        return returned.args[0]


def _return(value: Any) -> NoReturn:
    raise _Return(value)


def _dispatch(name: str, _package: str) -> Callable[..., Any]:
    return partial(_call_macro, _dispatched(name, _rendering.get().dialect))


def _dispatched(name: str, dialect: str) -> str:
    names = (f"{prefix}__{name}" for prefix in (dialect, _PARENTS.get(dialect), "default"))
    return next(found for found in names if found in _macro_texts())


def _config(**settings: Any) -> str:
    _rendering.get().result.config.update(settings)
    return ""


def _ref(model: str) -> str:
    rendering = _rendering.get()
    if model not in files("models"):
        raise InputError(f"There is no model {model!r}. The models are {', '.join(files('models'))}.")
    if model not in rendering.result.refs:
        rendering.result.refs.append(model)
    return rendering.relation(model)


def _source(schema: str, table: str) -> str:
    """Outside dbt, a source's name is that of its schema."""
    return _call_macro("hdps_relation", ".".join(filter(None, (_var("source_catalog", ""), schema, table))))


def _var(name: str, *default: Any) -> Any:
    variables = _rendering.get().variables
    return variables.get(name, *default) if default else variables[name]


def _refuse(message: str) -> NoReturn:
    raise InputError(message)
