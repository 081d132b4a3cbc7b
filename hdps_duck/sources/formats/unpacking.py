"""The lines of a text file, and the bytes of any file, which may be compressed."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdps_duck.sources.formats.working_copy import Spool
from hdps_duck.sources.paths import packed_files
from hdps_duck.sources.reader import Request

NOT_TEXT = (
    "this is not {} text. Give its encoding: `encoding: cp1252` for most files from Windows or Excel, "
    "`encoding: utf-16` for their 'Unicode text'. If it is no text file, give its `format`."
)


def read_lines(request: Request, file: Path) -> Iterator[str]:
    """Each line, ending in a line feed however the file ends it."""
    with _opened(request, file) as text:
        yield from text


def is_utf8(request: Request) -> bool:
    """Whether the source is in the default encoding, however the study spells that."""
    return codecs.lookup(request.source.encoding or "utf-8").name == "utf-8"


def write_as_utf8(request: Request, file: Path, copy: Path) -> None:
    """Write a plain copy, for a reader that knows fewer encodings and compressions."""
    with copy.open("w", encoding="utf-8", newline="") as plain:
        plain.writelines(_chunks(request, file))  # so that a full disk is not blamed on the file


def _chunks(request: Request, file: Path) -> Iterator[str]:
    with _opened(request, file) as text:
        yield from iter(lambda: text.read(1 << 20), "")


def unpacked(request: Request, file: Path, spool: Spool) -> Path | io.BytesIO:
    """A file that its reader must be able to seek in: itself, or else its content, kept in the spool."""
    if file.suffix.lower() not in _OPENERS:
        return file
    return spool.keep(_blocks(request, file))


def _blocks(request: Request, file: Path) -> Iterator[bytes]:
    with _binary(request, file) as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


@contextmanager
def _opened(request: Request, file: Path) -> Iterator[io.TextIOWrapper]:
    encoding = request.source.encoding or "utf-8"
    try:
        with (
            _binary(request, file) as binary,
            io.TextIOWrapper(binary, encoding="utf-8-sig" if is_utf8(request) else encoding) as text,
        ):
            yield text
    except UnicodeError:
        raise request.problem(request.shown(file), NOT_TEXT.format(encoding)) from None


@contextmanager
def _binary(request: Request, file: Path) -> Iterator[Any]:
    try:
        with _OPENERS.get(file.suffix.lower(), lambda path: path.open("rb"))(file) as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        text_of_error = f"it cannot be read ({error}). If it was cut short, copy or export it again."
        raise request.problem(request.shown(file), text_of_error) from None


def _open_zip(file: Path) -> Any:
    with zipfile.ZipFile(file) as archive:
        if len(names := packed_files(archive)) != 1:
            raise zipfile.BadZipFile(f"the archive holds {len(names)} files, not one: unpack it")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
}
