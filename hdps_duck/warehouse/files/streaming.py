"""DuckDB's own fast reader, for tidy text files whose layout is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from glob import escape
from itertools import islice
from pathlib import Path

from hdps_duck.warehouse.files.locate import COMPRESSIONS
from hdps_duck.warehouse.files.records import Request
from hdps_duck.warehouse.files.sheets import is_total
from hdps_duck.warehouse.files.templates import render
from hdps_duck.warehouse.files.text_lines import is_utf8, read_lines, write_as_utf8

_BLOCK_BYTES = 1 << 18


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
) -> Callable[[Path], str | None]:
    """`RawTable.stream` for files with their positions of the columns."""

    def stream(folder: Path) -> str | None:
        scans = [
            _scan(request, layout, positions, columns, folder / f"{at}.csv")
            for at, (layout, positions) in enumerate(tables)
        ]
        return render("union", queries=scans) if all(scans) else None

    return stream


def _scan(
    request: Request, layout: Layout, positions: dict[str, int], columns: list[str], spare: Path
) -> str | None:
    """The query of one file, or None if it needs the reader of whole rows."""
    file = layout.file
    if '"' in "".join(islice(read_lines(request, file), layout.header_line - 1)):
        return None  # DuckDB skips records, which may span lines
    # DuckDB can unpack .gz and .zst itself, but may read a truncated file without complaint.
    if not is_utf8(request) or file.suffix.lower() in COMPRESSIONS:
        write_as_utf8(request, file, spare)
        file = spare
    with file.open("rb") as stream:
        has_quotes = any(b'"' in block for block in iter(partial(stream.read, _BLOCK_BYTES), b""))
        stream.seek(max(file.stat().st_size - _BLOCK_BYTES, 0))
        last_line = stream.read().rstrip().rpartition(b"\n")[2].rpartition(b"\r")[2].decode(errors="replace")
    if is_total(request, last_line.replace('"', "").split(layout.separator), positions):
        return None
    return render(
        "read_csv",
        path=escape(str(file)),
        layout=layout,
        positions={column: positions.get(column) for column in columns},
        has_quotes=has_quotes,
        doubts_line_breaks=request.source.quoted is None,
    )
