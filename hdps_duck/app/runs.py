"""Starting, watching and stopping a run."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.results.result import Result

_SECONDS_TO_TIDY_UP = 10


class Run:
    """A run of one text of the study file. When it is over it has a result or a problem."""

    def __init__(self, text: str, path: Path, out: Path, *, blind: bool) -> None:
        self.text, self.out, self.stage = text, out, "Starting"
        self.notes: list[str] = []
        self.problem: str | None = None
        self.result: Result | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hdps_duck.app.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        request = json.dumps({"text": text, "path": str(path), "out": str(out), "blind": blind})
        self._watcher = Thread(target=self._watch, args=(request,), daemon=True)
        self._watcher.start()

    @property
    def is_over(self) -> bool:
        return not self._watcher.is_alive()

    def stop(self) -> None:
        """Interrupt it, so that it removes its working files, and end it if that takes too long."""
        if self._process.poll() is None:
            self.problem = "The run was stopped."
            self._process.terminate()
            self._watcher.join(_SECONDS_TO_TIDY_UP)
            self._process.kill()
        self._watcher.join()

    def _watch(self, request: str) -> None:
        with suppress(BrokenPipeError), self._process as process:
            if process.stdin and process.stdout:
                process.stdin.write(request.encode())
                process.stdin.close()
                for line in process.stdout:
                    if line.startswith(b'{"event"'):
                        self._hear(**json.loads(line))
        if self._process.wait():
            self.problem = self.problem or "The run ended unexpectedly. The terminal has the details."
            return
        try:
            self.result, self.problem = hdps_duck.open_result(self.out), None
        except InputError as error:
            self.problem = str(error)

    def _hear(self, event: str, text: str) -> None:
        if event == "stage":
            self.stage = text
        elif event == "note":
            self.notes.append(text)
        else:
            self.problem = self.problem or text
