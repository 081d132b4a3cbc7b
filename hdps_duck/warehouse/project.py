"""The files under sql/, rendered as dbt would render them."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from hdps_duck.errors import InputError
from hdps_duck.warehouse.dbt_jinja import Rendered, Rendering, call_macro, environment, rendering_as
from hdps_duck.warehouse.sql_files import ROOT, dispatched, files, macro_texts, text_of

__all__ = ["ROOT", "Rendered", "call", "checks_after", "files", "macros_of", "render"]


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
