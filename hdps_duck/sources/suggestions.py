"""What to tell a user whose file, table or column is not there, or whose database does not open."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from hdps_duck.names import normalised_name
from hdps_duck.sources.paths import resolve

_SHOWN_COLUMNS = 40
_SHOWN_TABLES = 20
# What DuckDB says of a file that is locked, which depends on the system and on who holds the lock.
_SIGNS_OF_A_LOCK = ("set lock", "already open", "another process", "handle conflict")


def not_found(given: str, folder: Path) -> str:
    """Why a path gave no file, and what is there instead."""
    path = resolve(given, folder)
    if "://" in given:
        return "only local files are read. Download it, and give its path."
    if path.is_dir():
        return f"the folder {path} holds no data file."
    beside = {file.name.lower(): file.name for file in path.parent.glob("*")}
    nearest = get_close_matches(path.name.lower(), beside, n=1)
    remedy = f"Did you mean {beside[nearest[0]]!r}?" if nearest else "Paths are relative to the study file."
    return f"there is no such file in {path.parent.absolute()}. {remedy}"


def neither_file_nor_table(given: str, folder: Path, tables: Sequence[tuple[str, str]]) -> str:
    """The same, followed by what the study's database holds. `tables` are its schemas and names."""
    names = [table if schema == "main" else f"{schema}.{table}" for schema, table in tables]
    if not names:
        return not_found(given, folder)
    shown = get_close_matches(given, names, n=3, cutoff=0.5) or names[:_SHOWN_TABLES]
    return f"{not_found(given, folder)} Nor is it a table of the database, which has {', '.join(shown)}."


def similar_column(column: str, header: Sequence[str]) -> str:
    """The column that the user may have meant, or else the columns that there are."""
    names = {normalised_name(name): name.strip() for name in header if name.strip()}
    if nearest := get_close_matches(normalised_name(column), names, n=1, cutoff=0.7):
        return f"Did you mean {names[nearest[0]]!r}?"
    shown = ", ".join(f"{name!r:.60}" for name in list(names.values())[:_SHOWN_COLUMNS])
    return f"The columns are {shown}{', ...' if len(names) > _SHOWN_COLUMNS else ''}."


def why_not_attached(error: Exception) -> str:
    """DuckDB's refusal to attach a file, in plain words."""
    if any(sign in str(error) for sign in _SIGNS_OF_A_LOCK):
        return (
            "another program or connection has this file open for writing. "
            "Close it there, or open it there read-only, and run again."
        )
    return f"this is not a DuckDB file that opens ({error})."
