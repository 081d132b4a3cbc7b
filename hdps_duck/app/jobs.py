"""Long work in a process of its own, so that the app can watch it and stop it.

A `Job` starts `hdps_duck.app.work` as a program. That reads its request from standard input, and writes one
line of JSON to standard output for each event: a stage, a problem, or the answer.
"""

import json
import subprocess
import sys
from contextlib import suppress
from threading import Thread
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.stopping import SECONDS_TO_UNWIND


class Job:
    """One task of `work.TASKS`. When it is over it has an answer or a problem, unless it was stopped."""

    def __init__(self, task: str, **request: Any) -> None:
        self.task, self.request, self.stage = task, request, "Starting"
        self.answer: Any = None
        self.problem: str | None = None
        self.is_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hdps_duck.app.work", task],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches the app alone, which then stops the job
        )
        self._watcher = Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def is_over(self) -> bool:
        return not self._watcher.is_alive()

    def wait(self) -> None:
        self._watcher.join()

    def result(self) -> Any:
        """Wait for the answer."""
        self.wait()
        if self.answer is None:
            raise InputError(self.problem or "The work was stopped.")
        return self.answer

    def stop(self) -> None:
        """Interrupt the job, so that it removes its working files, and end it if that takes too long."""
        if self._process.poll() is None:
            self.is_stopped = True
            self._process.terminate()
            self._watcher.join(SECONDS_TO_UNWIND + 5)
            self._process.kill()
        self.wait()

    def _watch(self) -> None:
        with suppress(BrokenPipeError), self._process as process:
            if process.stdin and process.stdout:
                process.stdin.write(json.dumps(self.request, default=str).encode())
                process.stdin.close()
                for line in process.stdout:
                    if line.startswith(b'{"event"') and line.endswith(b"\n"):
                        setattr(self, *json.loads(line).values())
        self._process.wait()
        if self.answer is None and not (self.problem or self.is_stopped):
            self.problem = "The work ended unexpectedly. The terminal has the details."
