"""One run, as a process that can be stopped: the request on standard input, and events on standard output."""

import json
import logging
import sys
from pathlib import Path

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.stopping import run_as_process
from hdps_duck.study.loading import study_from_text


class _Events(logging.Handler):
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
        result = hdps_duck.run(study, request["out"], blind=request["blind"])
        _send("finished", json.dumps(result.run["timings"]))
    except InputError as error:
        _send("problem", str(error))
        sys.exit(2)


if __name__ == "__main__":
    run_as_process(main)
