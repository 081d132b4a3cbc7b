"""The program that a `Job` starts: it runs, checks or exports a study, or lists the codes in its data."""

import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from hdps_duck import api
from hdps_duck.app.attrition import attrition_by_step
from hdps_duck.app.codes import reading_study, recorded_codes
from hdps_duck.app.history import History
from hdps_duck.errors import InputError
from hdps_duck.progress import log, notes
from hdps_duck.stopping import run_as_process
from hdps_duck.study.loading import study_from_text
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import parse


def _run(text: str, path: str, out: str, history: str, blind: bool) -> int:
    with notes() as noted:
        result = api.execute(_study(text, path), out, blind=blind, hold_patients=False)
    return History(Path(history), blind=blind).add(Path(out), result.run["id"], parse(text, path).data, noted)


def _check(text: str, path: str) -> dict[str, Any]:
    found = api.check(_study(text, path))
    arms, steps = ([], []) if found.attrition is None else attrition_by_step(found.attrition)
    tables = {"arms": arms, "attrition": steps, "records": _rows(found.records)}
    return {"problems": found.problems, "notes": found.notes} | tables


def _export(folder: str, bundle: str) -> str:
    api.open_result(folder).export(bundle)
    return bundle


def _codes(reading: dict[str, Any], folder: str) -> list[dict[str, Any]]:
    return _rows(recorded_codes(reading_study(reading, Path(folder))))


TASKS: dict[str, Callable[..., Any]] = {"run": _run, "check": _check, "export": _export, "codes": _codes}


def _study(text: str, path: str) -> Study:
    return study_from_text(text, Path(path).name, Path(path).parent)


def _rows(table: pd.DataFrame | None) -> Any:
    return [] if table is None else table.astype(object).where(table.notna(), None).to_dict("records")


class _Stages(logging.Handler):
    """Sends the progress of the work to the app."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            _send("stage", record.getMessage())


def _send(event: str, value: Any) -> None:
    print(json.dumps({"event": event, "value": value}, default=str), flush=True)


def main() -> None:
    """Do the task that the command line names, with the arguments that are given as JSON."""
    log.addHandler(_Stages())
    log.setLevel(logging.INFO)
    try:
        _send("answer", TASKS[sys.argv[1]](**json.load(sys.stdin)))
    except InputError as error:
        _send("problem", str(error))


if __name__ == "__main__":
    run_as_process(main)
