"""The files under sql/, rendered as dbt would render them.

The models are a dbt package, but dbt need not be installed. This module offers them the small part of dbt's
Jinja context that they use: `ref`, `source`, `var`, `config`, `return`, `adapter.dispatch` and the macros.
"""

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

# A dialect that lacks a macro of its own takes its parent's, as dbt's adapters do.
_PARENTS = {"databricks": "spark", "redshift": "postgres"}


@dataclass
class Rendered:
    """One file as SQL, with the models that it reads and what it passed to `config`."""

    sql: str = ""
    refs: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def is_enabled(self) -> bool:
        """Whether the study uses this model or check."""
        return bool(self.config.get("enabled", True))

    @property
    def is_view(self) -> bool:
        return self.config.get("materialized") == "view"

    @property
    def meta(self) -> dict[str, Any]:
        return self.config.get("meta", {})


def render(
    path: Path, variables: Mapping[str, Any], dialect: str = "duckdb", relation: Callable[[str], str] = str
) -> Rendered:
    """Render a file. `relation` turns a model's name into what `ref` writes.

    The values of the vars are never rendered, so Jinja in a user's text stays text.
    """
    with _rendering_for(dialect, variables, relation) as result:
        result.sql = _template(path).render().strip() if path.is_relative_to(ROOT) else _render_own(path)
    return result


def render_query(
    path: Path,
    inline: Mapping[str, Path],
    variables: Mapping[str, Any],
    dialect: str = "duckdb",
    relation: Callable[[str], str] = str,
) -> Rendered:
    """Render a query that computes the `inline` models itself, in their order, as common table expressions.

    This is how a model is worked out under other vars than it was built with. The result's `refs` are the
    models that must exist.
    """

    def name_of(model: str) -> str:
        return f"{model}_inline" if model in inline else relation(model)

    query = render(path, variables, dialect, name_of)
    if not inline:
        return query
    models = {name_of(name): render(file, variables, dialect, name_of) for name, file in inline.items()}
    refs = [ref for part in (*models.values(), query) for ref in part.refs if ref not in inline]
    return Rendered(statement("engines/common", "with_models", dialect, models=models, query=query), refs)


def statement(file: str, macro: str, dialect: str, /, **arguments: Any) -> str:
    """The SQL that one macro of a file of statements gives, such as `drop` of sql/engines/common.sql."""
    with _rendering_for(dialect, {}):
        return str(getattr(statements_of(file), macro)(**arguments)).strip()


def statements_of(file: str) -> jinja2.environment.TemplateModule:
    """A file of statements, which has each of its macros as an attribute."""
    return _template(ROOT / f"{file}.sql").module


def call(macro: str, dialect: str, /, *arguments: Any, **variables: Any) -> Any:
    """What one macro of sql/macros gives for a dialect, under these vars."""
    with _rendering_for(dialect, variables):
        return _call_macro(macro, *arguments)


@cache
def files(folder: str) -> dict[str, Path]:
    """The SQL files of a folder, such as `models` or `tests`, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).rglob("*.sql"))}


@cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def macros_of(dialect: str) -> str:
    """The text of every macro that `adapter.dispatch` may choose for a dialect."""
    names = {name.partition("__")[2] for name in _macro_texts() if name.startswith("default__")}
    return "\n".join(_macro_texts()[_dispatched(name, dialect)] for name in sorted(names))


def _render_own(path: Path) -> str:
    """Render a user's file. It is read afresh each time, and as in dbt its Jinja cannot reach Python."""
    try:
        template = _environment(SandboxedEnvironment).from_string(path.read_text(encoding="utf-8-sig"))
        return template.render().strip().removesuffix(";")
    except (jinja2.TemplateError, OSError, UnicodeError, KeyError, TypeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(f"{path}{line}: this model does not render ({error}). Correct the file.") from None


# Compiling templates


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    """Jinja's cache, in the user's private temporary folder. If the disk is full, nothing is cached."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def bytecode_cache() -> jinja2.BytecodeCache | None:
    """A cache for this package's own templates. Compiling them would take a third of a small study's time."""
    try:
        return _BytecodeCache(pattern="hdps_duck_%s.cache")
    except (OSError, RuntimeError):
        return None


@cache
def _environment(kind: type[jinja2.Environment] = jinja2.Environment) -> jinja2.Environment:
    environment = kind(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FunctionLoader(lambda name: _macro_texts().get(name) or text_of(ROOT / name)),
    )
    if kind is jinja2.Environment:
        environment.bytecode_cache = bytecode_cache()
    environment.globals.update(context())
    return environment


@cache
def _template(path: Path) -> jinja2.Template:
    return _loaded(str(path))


def _loaded(name: str) -> jinja2.Template:
    template = _environment().get_template(name)
    template.globals = dict(
        _environment().globals
    )  # Jinja copies these for each use, and its own chain slowly
    return template


@cache
def _macro_texts() -> dict[str, str]:
    pattern = re.compile(r"{%-?\s*macro\s+(\w+).*?endmacro\s*-?%}", re.DOTALL)
    paths = sorted((ROOT / "macros").rglob("*.sql"))
    return {found[1]: found[0] for path in paths for found in pattern.finditer(text_of(path))}


@cache
def _macro(name: str) -> Callable[..., Any]:
    """Each macro is compiled alone, as in dbt, so that `return` in one that it calls ends only that one."""
    return getattr(_loaded(name).module, name)


# What a template may call


@dataclass(frozen=True)
class Rendering:
    """The file that is being rendered: what `var` and `ref` read, and where `config` and `ref` report."""

    dialect: str
    variables: Mapping[str, Any]
    relation: Callable[[str], str]
    result: Rendered


_rendering: ContextVar[Rendering] = ContextVar("rendering")


@contextmanager
def _rendering_for(
    dialect: str, variables: Mapping[str, Any], relation: Callable[[str], str] = str
) -> Iterator[Rendered]:
    token = _rendering.set(Rendering(dialect, variables, relation, Rendered()))
    try:
        yield _rendering.get().result
    finally:
        _rendering.reset(token)


def context() -> dict[str, Any]:
    """The names that a template may use. A macro is compiled when it is first called."""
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


class _Return(Exception):
    """Carries the value of `return(...)` out of a macro."""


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
    """The name of the macro that `adapter.dispatch` chooses for a dialect."""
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
