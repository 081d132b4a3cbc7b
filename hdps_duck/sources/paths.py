"""Finding the files that a `from` names, and telling their format."""

import zipfile
from contextlib import suppress
from glob import glob
from pathlib import Path

from hdps_duck.registry import on_first_use

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
# The name in `registry.FORMATS` of the format that each extension stands for.
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".sas7bdat": "sas7bdat",
    ".xpt": "xpt",
    ".dta": "dta",
    **dict.fromkeys((".sav", ".zsav"), "sav"),
}

# Given a path that has no file, and the study's folder, this says why and what is there instead.
not_found = on_first_use("hdps_duck.sources.suggestions:not_found")


def resolve(given: str, folder: Path) -> Path:
    """The path that a study means, also where it was written on Windows."""
    path = folder / given
    try:
        return path if path.exists() else folder / Path(given.replace("\\", "/")).expanduser()
    except (OSError, RuntimeError):  # a name too long for the system, or an unknown ~user
        return folder / given[:100]


def find_files(given: str, folder: Path) -> list[Path]:
    """The files of a path, glob or folder, in order. The list is empty if there are none."""
    path = resolve(given, folder)
    if path.exists():
        return _files_under(path)
    matches = glob(str(Path(given.replace("\\", "/")).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
    found = {file for match in matches for file in _files_under(folder / match)}
    return sorted(file for file in found if not file.name.startswith("~$"))


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in files if not any(map(is_hidden, file.relative_to(path).parts)))


def is_hidden(name: str) -> bool:
    """Whether a name is like those of the files that Spark, macOS and Office leave beside data."""
    return name.startswith((".", "_", "~$"))


def file_format(file: Path) -> str | None:
    """The format that a file's extension stands for, or that of the file packed inside it."""
    if file.suffix.lower() not in COMPRESSIONS:
        return _FORMATS.get(file.suffix.lower())
    inner = file.stem
    if file.suffix.lower() == ".zip":
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # reading reports these
            inner = next(iter(packed_files(archive)), inner)
    return _FORMATS.get(Path(inner).suffix.lower(), "csv")


def packed_files(archive: zipfile.ZipFile) -> list[str]:
    """The names of the files in an archive, without the hidden ones."""
    files = [Path(item.filename) for item in archive.infolist() if not item.is_dir()]
    return [path.as_posix() for path in files if not any(map(is_hidden, path.parts))]


def table_name(path: Path) -> str:
    """A path's table, such as `person` for PERSON.csv.gz, person.parquet or the folder Person."""
    return path.name.split(".")[0].lower()


def tables_in(folder: Path) -> dict[str, list[Path]]:
    """The data files and subfolders of a folder, by table name. A table may be there in several formats."""
    tables: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if not is_hidden(path.name) and any(map(file_format, _files_under(path))):
            tables.setdefault(table_name(path), []).append(path)
    return tables
