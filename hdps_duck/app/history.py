"""The runs of one study. Each keeps its own tables and report in a numbered folder, and no patient's data."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hdps_duck.app import words
from hdps_duck.app.places import differences
from hdps_duck.errors import InputError
from hdps_duck.folders import private_folder
from hdps_duck.results.folder import MANIFEST, PATIENTS, claim
from hdps_duck.results.storage import read_csv

_OWN_RECORD = "app.json"


class PastRun:
    """One finished run. A blind app may read nothing of the results of a run that was not blind."""

    def __init__(self, folder: Path, *, in_blind_app: bool) -> None:
        self.number, self._folder = int(folder.name), folder
        self.record: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        own = json.loads((folder / _OWN_RECORD).read_bytes())
        self.settings: dict[str, Any] = own["settings"]
        self.is_blind = self.record["blind"] is True
        self.is_withheld = in_blind_app and not self.is_blind
        self.notes: list[str] = [] if self.is_withheld else own["notes"]
        self.finished = datetime.fromisoformat(self.record["finished"]).astimezone()
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def folder(self) -> Path:
        """The only way to the run's results."""
        if self.is_withheld:
            raise InputError(f"Run {self.number} was not blind, so a blind app does not show it.")
        return self._folder

    @property
    def bundle(self) -> Path:
        """Where its masked export is, once that has been asked for."""
        return self.folder / f"{self._folder.parent.name}-run-{self.number}.zip"

    def table(self, name: str) -> pd.DataFrame:
        """One of its tables, which is empty if the run has none of that name."""
        if name not in self._tables:
            path, types = self.folder / f"{name}.csv", self.record["tables"].get(name)
            try:
                self._tables[name] = read_csv(path, types) if types else pd.DataFrame()
            except (OSError, pa.ArrowInvalid):
                raise InputError(f"{path} is missing or was changed. Remove run {self.number}.") from None
        return self._tables[name]

    def changes_to(self, settings: Any, record: Mapping[str, Any]) -> list[str]:
        """How another run differs, given its settings and its run.json. A mere repeat has no changes."""
        changes = [words.change_text(*change) for change in differences(self.settings, settings)]
        before, now = ({**own["study"], "folder": None} for own in (self.record, record))
        if record["versions"] != self.record["versions"]:
            changes.append("The software changed")
        elif not changes and before != now:
            changes.append("A file of codes changed")
        if any(self.record["inputs"].get(key, own) != own for key, own in record["inputs"].items()):
            changes.append("The data files changed")
        if record["blind"] != self.is_blind:
            changes.append("Run blind" if record["blind"] else "No longer blind")
        return changes


class History:
    """The numbered folders inside `folder`. Other apps may add to them at any time."""

    def __init__(self, folder: Path, *, blind: bool) -> None:
        self.folder, self._blind = folder, blind
        self._read: dict[tuple[int, int], PastRun] = {}

    def runs(self) -> list[PastRun]:
        """The runs that can be read, the latest last."""
        found = []
        for number in self._numbers():
            with suppress(OSError, ValueError, KeyError):
                folder = self.folder / str(number)
                if (key := (number, (folder / _OWN_RECORD).stat().st_mtime_ns)) not in self._read:
                    self._read[key] = PastRun(folder, in_blind_app=self._blind)
                found.append(self._read[key])
        return found

    def run(self, number: int) -> PastRun:
        for run in self.runs():
            if run.number == number:
                return run
        raise InputError(f"There is no run {number} any more.")

    def add(self, out: Path, run_id: str, settings: Any, notes: list[str]) -> int:
        """Copy the run that has just finished in the output folder, and return its number."""
        with claim(out) as folder:
            record = folder.read_manifest()
            if not record or record["id"] != run_id:
                raise InputError(f"Another run has replaced the results in {out}. Run again.")
            with private_folder(self.folder) as private:
                (draft := private / "run").mkdir()
                for name in (MANIFEST, *record["files"]):
                    if not name.startswith(f"{PATIENTS}/"):
                        shutil.copy(out / name, draft)
                (draft / _OWN_RECORD).write_text(json.dumps({"settings": settings, "notes": notes}), "utf-8")
                number = max(self._numbers(), default=0) + 1
                draft.rename(self.folder / str(number))
        return number

    def remove(self, number: int) -> None:
        """Its empty folder stays, so that no later run takes its number."""
        folder = self.folder / str(self.run(number).number)
        try:
            (folder / _OWN_RECORD).unlink()
            shutil.rmtree(folder)
            folder.mkdir()
        except OSError as error:
            raise InputError(f"Cannot remove {folder}: {error.strerror}.") from None

    def _numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())
