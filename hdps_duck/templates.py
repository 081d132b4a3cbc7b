"""The files under sql/, rendered as dbt would render them."""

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

__all__ = ["ROOT", "Rendered", "call", "checks_after", "files", "macros_of", "render"]


@cache
def files(folder: str) -> dict[str, Path]:
    """The SQL files of a folder, such as `models` or `tests`, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).rglob("*.sql"))}


@cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def macro_texts() -> dict[str, str]:
    pattern = re.compile(r"{%-?\s*macro\s+(\w+).*?endmacro\s*-?%}", re.DOTALL)
    paths = sorted((ROOT / "macros").rglob("*.sql"))
    return {found[1]: found[0] for path in paths for found in pattern.finditer(text_of(path))}


def dispatched(name: str, dialect: str) -> str:
    """The macro that `adapter.dispatch` chooses for a dialect."""
    names = (f"{prefix}__{name}" for prefix in (dialect, _PARENTS.get(dialect), "default"))
    return next(found for found in names if found in macro_texts())


@dataclass
class Rendered:
    """One file as SQL, with the models that it reads and what it passed to `config`."""

    sql: str = ""
    refs: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Rendering:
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


def bytecode_cache() -> jinja2.BytecodeCache | None:
    """For this package's own templates alone. Compiling them would take a third of a small study's time."""
    try:
        return _BytecodeCache(pattern="hdps_duck_%s.cache")
    except (OSError, RuntimeError):
        return None


_rendering: ContextVar[Rendering] = ContextVar("rendering")


@contextmanager
def rendering_as(rendering: Rendering) -> Iterator[None]:
    token = _rendering.set(rendering)
    try:
        yield
    finally:
        _rendering.reset(token)


@cache
def environment(kind: type[jinja2.Environment] = jinja2.Environment) -> jinja2.Environment:
    made = kind(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FunctionLoader(lambda name: macro_texts().get(name) or text_of(Path(name))),
    )
    if kind is jinja2.Environment:
        made.bytecode_cache = bytecode_cache()
    made.globals.update(context())
    return made


def context() -> dict[str, Any]:
    """What a file may call. A macro is compiled when it is first called."""
    macros = {name: partial(call_macro, name) for name in macro_texts()}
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


@cache
def _macro(name: str) -> Callable[..., Any]:
    """Compiled alone, as in dbt, so that `return` in a macro that it calls ends that macro only."""
    return getattr(environment().get_template(name).module, name)


def call_macro(name: str, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return _macro(name)(*args, **kwargs)
    except _Return as returned:
        return returned.args[0]


def _return(value: Any) -> NoReturn:
    raise _Return(value)


def _dispatch(name: str, _package: str) -> Callable[..., Any]:
    return partial(call_macro, dispatched(name, _rendering.get().dialect))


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
    return call_macro("hdps_relation", ".".join(filter(None, (_var("source_catalog", ""), schema, table))))


def _var(name: str, *default: Any) -> Any:
    variables = _rendering.get().variables
    return variables.get(name, *default) if default else variables[name]


def _refuse(message: str) -> NoReturn:
    raise InputError(message)


def call(macro: str, dialect: str, /, *arguments: Any, **variables: Any) -> Any:
    """What one macro gives for a dialect, under these vars."""
    with rendering_as(Rendering(dialect, variables, str, Rendered())):
        return call_macro(macro, *arguments)


def macros_of(dialect: str) -> str:
    """The text of every macro that dispatch may choose for a dialect."""
    names = {name.partition("__")[2] for name in macro_texts() if name.startswith("default__")}
    return "\n".join(macro_texts()[dispatched(name, dialect)] for name in sorted(names))


def checks_after(model: str) -> list[Path]:
    """The data tests whose `meta` says that they run once this model is built."""
    return [path for path in files("tests").values() if f"'after': '{model}'" in text_of(path)]


def render(
    path: Path, variables: Mapping[str, Any], dialect: str = "duckdb", relation: Callable[[str], str] = str
) -> Rendered:
    """Render a file. `relation` turns a model's name into what `ref` writes. Vars are never rendered."""
    result = Rendered()
    with rendering_as(Rendering(dialect, variables, relation, result)):
        result.sql = _template(path).render().strip() if path.is_relative_to(ROOT) else _render_own(path)
    return result


def _render_own(path: Path) -> str:
    """A user's file. It is read afresh, and as in dbt its Jinja cannot reach Python."""
    try:
        template = environment(SandboxedEnvironment).from_string(path.read_text(encoding="utf-8-sig"))
        return template.render().strip().removesuffix(";")
    except (jinja2.TemplateError, OSError, UnicodeError, KeyError, TypeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(f"{path}{line}: this model does not render ({error}). Correct the file.") from None


@cache
def _template(path: Path) -> jinja2.Template:
    return environment().get_template(str(path))
