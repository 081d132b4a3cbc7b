"""Opening a file that may be compressed, as bytes or as text."""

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

from hdps_duck.sources.formats.working_copy import WorkingCopy
from hdps_duck.sources.paths import COMPRESSIONS, packed_files
from hdps_duck.sources.reader import Request

NOT_TEXT = (
    "this is not {} text. Give its encoding: `encoding: cp1252` for most files from Windows or Excel, "
    "`encoding: utf-16` for their 'Unicode text'. If it is no text file, give its `format`."
)
_BLOCK = 1 << 20


def read_lines(request: Request, file: Path) -> Iterator[str]:
    """Each line, ending in a line feed however the file ends it."""
    with _as_text(request, file) as text:
        yield from text


def as_plain_utf8(request: Request, file: Path, copy: Path | None) -> Path | None:
    """The file if it is uncompressed UTF-8, or else a `copy` that is. Without a place for one, None."""
    if _is_utf8(request) and file.suffix.lower() not in COMPRESSIONS:
        return file
    if copy:
        with copy.open("w", encoding="utf-8", newline="") as plain:
            plain.writelines(_text_blocks(request, file))
    return copy


def unpacked(request: Request, file: Path, copy: WorkingCopy) -> Path | io.BytesIO:
    """A file in which a reader can seek: the file itself, or else its content, held in the working copy."""
    return copy.store_file(_blocks(request, file)) if file.suffix.lower() in COMPRESSIONS else file


# These two are generators so that a failure to write what they yield is not blamed on the file.
def _text_blocks(request: Request, file: Path) -> Iterator[str]:
    with _as_text(request, file) as text:
        yield from iter(lambda: text.read(_BLOCK), "")


def _blocks(request: Request, file: Path) -> Iterator[bytes]:
    with _as_bytes(request, file) as stream:
        yield from iter(lambda: stream.read(_BLOCK), b"")


def _is_utf8(request: Request) -> bool:
    return codecs.lookup(request.source.encoding or "utf-8").name == "utf-8"


@contextmanager
def _as_text(request: Request, file: Path) -> Iterator[io.TextIOWrapper]:
    encoding = "utf-8-sig" if _is_utf8(request) else request.source.encoding
    try:
        with _as_bytes(request, file) as stream, io.TextIOWrapper(stream, encoding=encoding) as text:
            yield text
    except UnicodeError:
        raise request.problem(
            request.shown(file), NOT_TEXT.format(request.source.encoding or "utf-8")
        ) from None


@contextmanager
def _as_bytes(request: Request, file: Path) -> Iterator[Any]:
    try:
        with _OPENERS.get(file.suffix.lower(), lambda path: path.open("rb"))(file) as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        text = f"it cannot be read ({error}). If it was cut short, copy or export it again."
        raise request.problem(request.shown(file), text) from None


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
