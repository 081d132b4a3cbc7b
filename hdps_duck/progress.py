"""The log of a run: its stages, announced as they start and timed for run.json, and its warnings."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hdps_duck.passwords import without_passwords

log = logging.getLogger("hdps_duck")
_seconds: ContextVar[dict[str, float]] = ContextVar("seconds")
# The label and the collected warnings of each open `notes` block, the innermost first.
_notes: ContextVar[tuple[tuple[str, list[str]], ...]] = ContextVar("notes", default=())


@contextmanager
def timings() -> Iterator[dict[str, float]]:
    """Collect the seconds that each stage inside the block takes."""
    token = _seconds.set({})
    try:
        yield _seconds.get()
    finally:
        _seconds.reset(token)


@contextmanager
def stage(name: str, detail: str = "") -> Iterator[None]:
    """Announce a stage. Stages of one name add up in the timings."""
    log.info("%s", f"{name}: {detail}" if detail else name)
    started = time.perf_counter()
    try:
        yield
    finally:
        seconds = _seconds.get({})
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - started


@contextmanager
def notes(label: str = "", *, only_new: bool = False) -> Iterator[list[str]]:
    """Collect the warnings inside the block. Each is logged only once, with `label` before it.

    With `only_new`, one that the outermost block has collected already is not logged again under the label.
    """
    collected = [text for _, earlier in _notes.get()[-1:] for text in earlier] if only_new else []
    token = _notes.set(((label, collected), *_notes.get()))
    try:
        yield collected
    finally:
        _notes.reset(token)


def _collect(record: logging.LogRecord) -> bool:
    """The log's filter. It hides passwords in every message, and collects, labels or drops each warning."""
    record.msg, record.args = without_passwords(record.getMessage()), ()
    for label, collected in _notes.get() if record.levelno >= logging.WARNING else ():
        if (text := record.getMessage()) in collected:
            return False
        collected.append(text)
        record.msg, record.args = label + text, ()
    return True


log.addFilter(_collect)
