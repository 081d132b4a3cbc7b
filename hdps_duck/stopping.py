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

# These are called before a stopped process ends, in case the signal interrupted a block's own cleanup.
final_cleanups: set[Callable[[], None]] = set()
# These cancel the work of other threads, for which the main thread would wait in spite of the signal.
cancellations: set[Callable[[], None]] = set()


class _Stop:
    """The signal handler. `number` is the first signal received, and `is_over` says that the work ended."""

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
            # `threading.Thread` would take locks that the interrupted code may be holding.
            _thread.start_new_thread(self._repeat_signal, ())
        if sys.exception() is None and not self.is_over:  # work that is unwinding is left to finish
            raise KeyboardInterrupt

    def _repeat_signal(self) -> None:
        """Interrupt the main thread again and again. If the work has not unwound in time, end anyway."""
        deadline = time.monotonic() + SECONDS_TO_UNWIND
        while time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            for cancel in list(cancellations):
                with suppress(Exception):  # the work to cancel may have just ended
                    cancel()
            if os.name == "posix":
                signal.pthread_kill(self._main_thread, self.number)  # this also interrupts a blocking call
            else:
                _thread.interrupt_main(signal.Signals(self.number))
        _end(self.number)


def run_as_process(work: Callable[[], None]) -> None:
    """Run the whole work of a process. A signal ends it at any moment, with status 128 plus its number."""
    stop = _Stop()
    try:
        # Python resets its handlers while it shuts down, so a late signal would kill a process that has
        # succeeded. This exit function is registered first, and therefore runs last.
        atexit.register(_ignore, (signal.SIGINT, *TERMINATIONS))
        _install((signal.SIGINT, *TERMINATIONS), stop)
        work()
    finally:
        stop.is_over = True
        if stop.number:
            _end(stop.number)
        with suppress(OSError):
            sys.stdout.flush()


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """In a program that calls us, let SIGTERM or SIGHUP unwind the block before the process ends.

    A signal for which that program has its own handler is left to it.
    """
    stop = _Stop()
    handled = _install(TERMINATIONS, stop)
    try:
        yield
    finally:
        stop.is_over = True
        if stop.number:
            _end(stop.number)
        for number in handled:
            with suppress(ValueError):  # the block may end in another thread
                if signal.getsignal(number) is stop:
                    signal.signal(number, signal.SIG_DFL)


def is_stopping() -> bool:
    """Whether a signal was received. An error after that is probably caused by it, and is not shown."""
    handlers = map(signal.getsignal, (signal.SIGINT, *TERMINATIONS))
    return any(isinstance(handler, _Stop) and handler.number for handler in handlers)


@contextmanager
def keeping_the_interrupt_handler() -> Iterator[None]:
    """Restore the handler of Ctrl-C after the block, for a library that installs its own, as PySpark does."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


def _install(numbers: Sequence[int], stop: _Stop) -> list[int]:
    """Handle these signals, but none that is handled or ignored already. Return those that were taken."""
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
    """Hide tracebacks, warnings and libraries' logs: whatever fails from here on fails from the signal."""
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
        for cleanup in list(final_cleanups):
            cleanup()
        for worker in getattr(sys.modules.get("multiprocessing"), "active_children", list)():
            worker.terminate()
        if sys.stderr.isatty() and os.name == "posix":
            os.write(2, _SHOW_CURSOR.encode())  # a spinner may have hidden it
    finally:
        os._exit(128 + number)
