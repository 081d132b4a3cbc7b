"""Finding the files and the macros under sql/."""

import re
from functools import cache
from importlib import resources
from pathlib import Path

ROOT = Path(str(resources.files("hdps_duck.sql")))

_PARENTS = {"databricks": "spark", "redshift": "postgres"}  # as dbt's adapters inherit their macros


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
