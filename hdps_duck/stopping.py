"""Stopping on Ctrl-C, SIGTERM or SIGHUP: the work unwinds, its private folders go, and the process ends.

A KeyboardInterrupt alone is not enough. Libraries turn it into errors of their own, or swallow it, as Python
itself does in a finaliser. So the signal is remembered, and raised again until the work has unwound.
This module is imported before the command can be stopped, and so imports almost nothing.
"""

import _thread
import atexit
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
SECONDS_TO_UNWIND = 15
_SECONDS_BETWEEN_TRIES = 0.1
_SHOW_CURSOR = "\x1b[?25h"

# What must be done before a stopped process ends, in case the interruption fell within a block's own cleanup.
final_cleanups: set[Callable[[], None]] = set()
# What cancels the work of other threads, for which the main one would wait in spite of the signal.
cancellations: set[Callable[[], None]] = set()


class _Stop:
    """The handler of the signals. `number` is that of the first to come."""

    def __init__(self) -> None:
        self.number, self.is_over = 0, False
        self._process, self._main_thread = os.getpid(), _thread.get_ident()

    def __call__(self, number: int, _frame: object) -> None:
        if os.getpid() != self._process:  # a caller's forked worker, which must leave our folders alone
            os._exit(128 + number)
        if not self.number:
            self.number = number
            _silence_tracebacks()
            if self.is_over:
                _end(number)
            _thread.start_new_thread(self._insist, ())  # a `Thread` takes locks that may be held just now
        if sys.exception() is None and not self.is_over:  # work that is unwinding is left to finish
            raise KeyboardInterrupt

    def _insist(self) -> None:
        deadline = time.monotonic() + SECONDS_TO_UNWIND
        while time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            for cancel in list(cancellations):
                with suppress(Exception):  # its work has just ended
                    cancel()
            if os.name == "posix":
                signal.pthread_kill(self._main_thread, self.number)  # this also ends a wait
            else:
                _thread.interrupt_main(signal.Signals(self.number))
        _end(self.number)


def run_as_process(work: Callable[[], None]) -> None:
    """Do all the work of a process, which a signal ends at any moment with the status 128 plus its number."""
    stop = _Stop()
    try:
        # This is the last exit function. Python would otherwise give up the handlers before it ends.
        atexit.register(_ignore, (signal.SIGINT, *TERMINATIONS))
        _heed((signal.SIGINT, *TERMINATIONS), stop)
        work()
    finally:
        stop.is_over = True
        if stop.number:
            _end(stop.number)
        with suppress(OSError):
            sys.stdout.flush()


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """For a caller's own process: a termination that it does not handle unwinds the block before it ends."""
    stop = _Stop()
    heeded = _heed(TERMINATIONS, stop)
    try:
        yield
    finally:
        stop.is_over = True
        if stop.number:
            _end(stop.number)
        for number in heeded:
            with suppress(ValueError):  # the block may end in another thread
                if signal.getsignal(number) is stop:
                    signal.signal(number, signal.SIG_DFL)


def is_stopping() -> bool:
    """Whether a signal has come, after which an error may be no more than its effect."""
    handlers = map(signal.getsignal, (signal.SIGINT, *TERMINATIONS))
    return any(isinstance(handler, _Stop) and handler.number for handler in handlers)


@contextmanager
def keeping_the_interrupt_handler() -> Iterator[None]:
    """Around a library that puts in a handler of its own."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


def _heed(numbers: Sequence[int], stop: _Stop) -> list[int]:
    """A signal that is handled already, or ignored as under `nohup`, is left so."""
    usual = [
        each for each in numbers if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler)
    ]
    try:
        for number in usual:
            signal.signal(number, stop)
    except ValueError:  # only the main thread may handle signals
        return []
    return usual


def _ignore(numbers: Sequence[int]) -> None:
    for number in numbers:
        signal.signal(number, signal.SIG_IGN)


def _silence_tracebacks() -> None:
    """Whatever fails from here on fails because of the signal."""
    hooks = ("sys", "excepthook"), ("sys", "unraisablehook"), ("threading", "excepthook")
    for module, hook in (*hooks, ("warnings", "showwarning")):
        if module in sys.modules:
            setattr(sys.modules[module], hook, lambda *_, **__: None)
    if root := getattr(sys.modules.get("logging"), "root", None):
        for name, logger in (("", root), *list(root.manager.loggerDict.items())):
            logger.disabled = name != "hdps_duck"


def _end(number: int) -> None:
    """End at once. An ordinary exit would wait for every thread, and take half-imported libraries apart."""
    try:
        for duty in list(final_cleanups):
            duty()
        for worker in getattr(sys.modules.get("multiprocessing"), "active_children", list)():
            worker.terminate()
        if sys.stderr.isatty() and os.name == "posix":
            os.write(2, _SHOW_CURSOR.encode())  # a spinner may have hidden it
    finally:
        os._exit(128 + number)
