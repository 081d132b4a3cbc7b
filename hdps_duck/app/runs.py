"""A run as a process of its own, so that the app can watch it and stop it.

The app holds a `Run`, which starts this module as a program. That reads its request from standard input, and
writes one line of JSON to standard output for each event: a stage, a note, a problem, or the finish.
"""

import json
import logging
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from hdps_duck import api
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.results.folder import claim
from hdps_duck.results.result import Result
from hdps_duck.stopping import SECONDS_TO_UNWIND, run_as_process
from hdps_duck.study.loading import study_from_text


class Run:
    """A run of one text of the study file. When it is over it has a result or a problem.

    It holds its own tables and report, since another app or command may later replace those in its folder.
    """

    def __init__(self, text: str, path: Path, out: Path, *, blind: bool) -> None:
        self.text, self.out, self.stage = text, out, "Starting"
        self.notes: list[str] = []
        self.problem: str | None = None
        self.result: Result | None = None
        self.report = b""
        self._timings = ""  # the seconds that its stages took, by which its run.json is told from another's
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hdps_duck.app.runs"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches the app alone, which then stops the run
        )
        request = json.dumps({"text": text, "path": str(path), "out": str(out), "blind": blind})
        self._watcher = Thread(target=self._watch, args=(request,), daemon=True)
        self._watcher.start()

    @property
    def is_over(self) -> bool:
        return not self._watcher.is_alive()

    def stop(self) -> None:
        """Interrupt the run, so that it removes its working files, and end it if that takes too long."""
        if self._process.poll() is None:
            self.problem = "The run was stopped."
            self._process.terminate()
            self._watcher.join(SECONDS_TO_UNWIND + 5)
            self._process.kill()
        self._watcher.join()

    def _watch(self, request: str) -> None:
        with suppress(BrokenPipeError), self._process as process:
            if process.stdin and process.stdout:
                process.stdin.write(request.encode())
                process.stdin.close()
                for line in process.stdout:
                    if line.startswith(b'{"event"'):
                        self._take_event(**json.loads(line))
        if self._process.wait():
            self.problem = self.problem or "The run ended unexpectedly. The terminal has the details."
            return
        try:
            self._read_results()
        except InputError as error:
            self.problem = str(error)

    def _read_results(self) -> None:
        with claim(self.out):
            result, report = api.open_result(self.out), self.out / "report.html"
            if json.dumps(result.run["timings"]) != self._timings:
                raise InputError(f"Another run has replaced the results in {self.out}. Run again.")
            self.report = report.read_bytes()
        self.result, self.problem = result, None

    def _take_event(self, event: str, text: str) -> None:
        if event == "stage":
            self.stage = text
        elif event == "note":
            self.notes.append(text)
        elif event == "finished":
            self._timings = text
        else:
            self.problem = self.problem or text


class _Events(logging.Handler):
    """Sends the progress and the notes of a run to the app."""

    def emit(self, record: logging.LogRecord) -> None:
        _send("note" if record.levelno >= logging.WARNING else "stage", record.getMessage())


def _send(kind: str, text: str) -> None:
    print(json.dumps({"event": kind, "text": text}), flush=True)


def main() -> None:
    """Run the study whose text, path, output folder and blinding are given as JSON."""
    request = json.load(sys.stdin)
    path = Path(request["path"])
    log.addHandler(_Events())
    log.setLevel(logging.INFO)
    try:
        study = study_from_text(request["text"], path.name, path.parent)
        result = api.execute(study, request["out"], blind=request["blind"], hold_patients=False)
        _send("finished", json.dumps(result.run["timings"]))
    except InputError as error:
        _send("problem", str(error))
        sys.exit(2)


if __name__ == "__main__":
    run_as_process(main)
