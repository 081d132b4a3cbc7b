"""DuckDB's own fast reader, for tidy text files whose layout is known."""

from collections.abc import Callable
from dataclasses import dataclass
from glob import escape
from itertools import islice
from pathlib import Path

from hdps_duck.warehouse.files.locate import COMPRESSIONS
from hdps_duck.warehouse.files.records import Request
from hdps_duck.warehouse.files.sheets import HEAD_ROWS
from hdps_duck.warehouse.files.templates import render
from hdps_duck.warehouse.files.text_lines import read_lines, write_as_utf8


@dataclass(frozen=True)
class Layout:
    """How one file is written."""

    file: Path
    separator: str
    quoted: bool
    header_line: int
    header: list[str]


def stream_of(
    request: Request, tables: list[tuple[Layout, dict[str, int]]], columns: list[str]
) -> Callable[[Path], str] | None:
    """`RawTable.stream` for files with their positions of the columns. None if DuckDB would misread one."""

    def stream(folder: Path) -> str:
        scans = [
            _scan(
                request, layout, {column: positions.get(column) for column in columns}, folder / f"{at}.csv"
            )
            for at, (layout, positions) in enumerate(tables)
        ]
        return render("union", queries=scans)

    return None if any(_has_odd_quotes(request, layout) for layout, _ in tables) else stream


def _has_odd_quotes(request: Request, layout: Layout) -> bool:
    """DuckDB skips records, which may span lines, and sees no quote that follows more than one space."""
    lines = list(islice(read_lines(request, layout.file), layout.header_line + HEAD_ROWS))
    return '"' in "".join(lines[: layout.header_line - 1]) or '  "' in "".join(lines)


def _scan(request: Request, layout: Layout, positions: dict[str, int | None], spare: Path) -> str:
    file = layout.file
    # DuckDB can unpack .gz and .zst itself, but may read a truncated file without complaint.
    if request.source.encoding not in {None, "utf-8"} or file.suffix.lower() in COMPRESSIONS:
        write_as_utf8(request, file, spare)
        file = spare
    return render("read_csv", path=escape(str(file)), layout=layout, positions=positions)
