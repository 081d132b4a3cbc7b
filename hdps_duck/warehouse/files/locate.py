"""Finding the files that a `from` names."""

from glob import glob
from pathlib import Path


def find_files(given: str | Path, folder: Path) -> list[Path]:
    """The files of a path, glob or folder, in order. Empty if there are none."""
    path = folder / Path(given).expanduser()
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file() and file.name[0] not in "._")
    if path.exists():
        return [path]
    return sorted(folder / match for match in glob(str(given), root_dir=folder, recursive=True))  # noqa: PTH207
