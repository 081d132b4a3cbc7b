"""Named stages of long work: logged as they start, for the terminal, and timed, for run.json."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("hdps_duck")
_seconds: ContextVar[dict[str, float]] = ContextVar("seconds")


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
