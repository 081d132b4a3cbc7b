"""Everything that one app holds: its open studies, each with its unsaved changes, its work and its runs."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from hdps_duck.app.codes import reading_settings, reading_study
from hdps_duck.app.editor import STUDY_SUFFIXES, StudyEditor
from hdps_duck.app.history import History
from hdps_duck.app.jobs import Job
from hdps_duck.drafting.guesses import Guess
from hdps_duck.drafting.study_file import draft_study
from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.sources.inputs import fingerprints

_MOST_LISTED = 100


@dataclass(frozen=True)
class Drafted:
    """What the draft of a study guessed and left out, and whether the user has confirmed that."""

    layout: str
    guesses: list[Guess]
    unused: list[tuple[str, str]]
    is_confirmed: bool = False


class OpenStudy:
    """A study file in the app. By default it has another output folder than `hdps-duck run`."""

    def __init__(self, path: Path, out: Path | None, *, blind: bool) -> None:
        self.editor, self.blind = StudyEditor(path), blind
        self.out = (out or path.with_name(f"{path.stem}_app_results")).absolute()
        self.history = History(self.out / "history" / path.stem, blind=blind)
        self.drafted: Drafted | None = None
        self.notices: list[str] = []  # for the next page that is drawn
        self.job: Job | None = None  # the latest run, check or export
        self.check: Job | None = None
        self._data_at_start: dict[Job, Any] = {}
        self._listings: dict[str, Job] = {}
        self._memory, self._remembered = self.history.folder / "editing.json", "{}"
        self._recall()

    @property
    def stamp(self) -> str:
        """This changes whenever a page that was drawn earlier would no longer be true."""
        editor, runs = self.editor, [run.number for run in self.history.runs()]
        return repr((editor.version, editor.is_saved, editor.is_outdated, id(self.job), self.is_busy, runs))

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job.is_over

    @property
    def has_open_questions(self) -> bool:
        return self.drafted is not None and not self.drafted.is_confirmed

    def look_at_disk(self) -> None:
        if self.editor.check_disk():
            self.notices.append("The study file has changed on disk. These are its new settings.")

    def mistakes_in_settings(self) -> list[str]:
        try:
            self.editor.study()
        except InputError as error:
            return str(error).splitlines()
        return []

    def mistakes(self) -> list[str]:
        """Those of the settings, or else what the last run or check found, while that still holds."""
        job = self.job
        if (own := self.mistakes_in_settings()) or job is None or not job.is_over:
            return own
        if job.task != "export" and not self.is_current(job):
            return []
        found = job.answer["problems"] if job.task == "check" and job.answer else []
        return (job.problem or "").splitlines() or found

    def start(self, task: str, **request: Any) -> None:
        if self.is_busy:
            raise InputError("Other work is under way. Wait for it, or stop it.")
        self.job = Job(task, **request)

    def start_study(self, task: str) -> None:
        """Run or check the study as it is edited."""
        if self.has_open_questions:
            raise InputError("First confirm the answers under Data.")
        data = fingerprints(self.editor.study())
        further = (
            {"out": self.out, "history": self.history.folder, "blind": self.blind} if task == "run" else {}
        )
        self.start(task, text=self.editor.text, path=self.editor.path, **further)
        self.check = self.job if task == "check" else self.check
        self._data_at_start = {
            job: self._data_at_start.get(job, data) for job in (self.check, self.job) if job
        }

    def is_current(self, job: Job) -> bool:
        """Whether a run or a check was of the present settings and data files."""
        try:
            is_same = self.editor.settings(job.request["text"]) == self.editor.settings()
            return is_same and fingerprints(self.editor.study()) == self._data_at_start[job]
        except InputError:
            return False

    def listing(self, dimension: str) -> Job:
        """The job that lists a dimension's codes. It is done once for the same settings and files."""
        reading, folder = reading_settings(self.editor.settings(), dimension), self.editor.path.parent
        key = json.dumps([reading, fingerprints(reading_study(reading, folder))])
        if key not in self._listings or self._listings[key].problem:
            self._listings[key] = Job("codes", reading=reading, folder=folder)
        return self._listings[key]

    def confirm(self) -> None:
        self.drafted = self.drafted and replace(self.drafted, is_confirmed=True)

    def remember(self) -> None:
        """Keep the unsaved changes and the guesses on disk, so that closing the app loses neither."""
        parts = {"unsaved": self.editor.unsaved(), "drafted": self.drafted and asdict(self.drafted)}
        text = json.dumps({key: part for key, part in parts.items() if part})
        if text != self._remembered:
            try:
                self._memory.parent.mkdir(parents=True, exist_ok=True)
                replace_text(self._memory, text)
                self._remembered = text
            except (OSError, InputError):
                self.notices.append(
                    f"{self.out} cannot be written, so closing the app loses unsaved changes."
                )

    def close(self) -> None:
        """End whatever work is under way."""
        for job in filter(None, [self.job, *self._listings.values()]):
            job.stop()

    def _recall(self) -> None:
        with suppress(OSError, ValueError):
            self._remembered = self._memory.read_text("utf-8")
            parts = json.loads(self._remembered)
            if drafted := parts.get("drafted"):
                guesses = [Guess(**own | {"path": tuple(own["path"])}) for own in drafted["guesses"]]
                self.drafted = Drafted(**drafted | {"guesses": guesses})
            if unsaved := parts.get("unsaved"):
                self.editor.resume(**unsaved)
                self.notices.append("The changes that were unsaved when the app was closed are back.")


@dataclass
class AppState:
    """The studies that have been opened. `out` is the output folder, if the command named one."""

    folder: Path
    out: Path | None = None
    blind: bool = False
    opened: list[OpenStudy] = field(default_factory=list)
    latest: OpenStudy | None = None

    def studies(self) -> list[str]:
        """The YAML files in the folder and one level below it."""
        found = (
            path
            for depth in ("*", "*/*")
            for suffix in STUDY_SUFFIXES
            for path in self.folder.glob(depth + suffix)
        )
        names = (path.relative_to(self.folder).as_posix() for path in found)
        return sorted(name for name in names if not name.startswith("."))[:_MOST_LISTED]

    def free_name(self) -> str:
        """A name for a new study file."""
        names = ("study.yml", *(f"study-{number}.yml" for number in range(2, _MOST_LISTED)))
        return next((name for name in names if not (self.folder / name).exists()), "")

    def open(self, given: str) -> OpenStudy:
        """Open a study file. One that was open before is as it was left, and its work has gone on."""
        path = self._study_path(given)
        same = (study for study in self.opened if study.editor.path.resolve() == path.resolve())
        self.latest = next(same, None) or OpenStudy(path, self.out, blind=self.blind)
        if self.latest not in self.opened:
            self.opened.append(self.latest)
        return self.latest

    def draft(self, data: str, name: str, encoding: str | None) -> OpenStudy:
        """Write a new study file for a folder of data, and open it."""
        path = self._study_path(name)
        if path.exists():
            raise InputError(f"{path.name} exists already. Open it, or choose another name.")
        if not data.isprintable():
            raise InputError(f"{data!r} is not the path of a folder.")
        draft = draft_study(self._path(data), path, encoding)
        study = self.open(name)
        study.editor.check_disk()
        study.editor.discard()  # An earlier file of this name may have left changes behind.
        study.drafted, study.notices = Drafted(draft.layout, draft.guesses, draft.unused), []
        study.remember()
        return study

    def stop(self) -> None:
        """End all work that is under way."""
        for study in self.opened:
            study.close()

    def _path(self, given: str) -> Path:
        return self.folder / given.strip().strip('"')

    def _study_path(self, given: str) -> Path:
        if self._path(given).suffix.lower() not in STUDY_SUFFIXES or not given.isprintable():
            raise InputError(f"{given!r} is not a study file. Give one whose name ends in .yml or .yaml.")
        return self._path(given)
