"""Finding the files that a `from` names, and telling their format."""

import zipfile
from contextlib import suppress
from difflib import get_close_matches
from glob import glob
from pathlib import Path

from hdps_duck.study.source import FileFormat

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
_FORMATS: dict[str, FileFormat] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".sas7bdat": "sas7bdat",
    ".xpt": "xpt",
    ".dta": "dta",
    **dict.fromkeys((".sav", ".zsav"), "sav"),
}


def resolve(given: str, folder: Path) -> Path:
    """The path that a study means, also where it was written on Windows."""
    path = folder / given
    try:
        return path if path.exists() else folder / Path(given.replace("\\", "/")).expanduser()
    except (OSError, RuntimeError):  # a name too long for the system, or an unknown ~user
        return folder / given[:100]


def find_files(given: str, folder: Path) -> list[Path]:
    """The files of a path, glob or folder, in order. Empty if there are none."""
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
    """Whether a name is of the bookkeeping that Spark, macOS and Office leave beside data."""
    return name.startswith((".", "_", "~$"))


def file_format(file: Path) -> FileFormat | None:
    """The format that a file's extension stands for, or that of the file packed inside it."""
    if file.suffix.lower() not in COMPRESSIONS:
        return _FORMATS.get(file.suffix.lower())
    inner = file.stem
    if file.suffix.lower() == ".zip":
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # reading reports these
            inner = next(iter(packed_files(archive)), inner)
    return _FORMATS.get(Path(inner).suffix.lower(), "csv")


def packed_files(archive: zipfile.ZipFile) -> list[str]:
    """The names of the files in an archive, without the bookkeeping."""
    files = [Path(item.filename) for item in archive.infolist() if not item.is_dir()]
    return [path.as_posix() for path in files if not any(map(is_hidden, path.parts))]


def table_name(path: Path) -> str:
    """`person` for PERSON.csv.gz, person.parquet or the folder Person."""
    return path.name.split(".")[0].lower()


def tables_in(folder: Path) -> dict[str, list[Path]]:
    """The data files and subfolders of a folder, by table name. A name has several if saved several ways."""
    tables: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if not is_hidden(path.name) and any(map(file_format, _files_under(path))):
            tables.setdefault(table_name(path), []).append(path)
    return tables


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
