"""Everything that one app holds: the open study and its runs."""

from dataclasses import dataclass, field
from pathlib import Path

from hdps_duck.app.editor import STUDY_SUFFIXES, StudyEditor
from hdps_duck.app.fields import owner_of
from hdps_duck.app.runs import Run
from hdps_duck.errors import InputError
from hdps_duck.study.design import candidate_dimensions

_MOST_LISTED = 100


@dataclass
class AppState:
    """The study that is open and its recent runs. `out` is the output folder, if the command named one."""

    folder: Path
    out: Path | None = None
    blind: bool = False
    editor: StudyEditor | None = None
    runs: list[Run] = field(default_factory=list)

    @property
    def is_running(self) -> bool:
        return bool(self.runs) and not self.runs[-1].is_over

    @property
    def finished(self) -> list[Run]:
        """The runs that gave a result, the latest last."""
        return [run for run in self.runs if run.result]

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

    def open(self, given: str) -> None:
        """Close the open study, stopping its run, and open another."""
        path = self.folder / given.strip().strip('"')
        if path.suffix.lower() not in STUDY_SUFFIXES or not given.isprintable():
            raise InputError(f"{given!r} is not a study file. Give one whose name ends in .yml or .yaml.")
        editor = StudyEditor(path)
        self.stop()
        self.editor, self.runs = editor, []

    def run(self, editor: StudyEditor) -> None:
        """Run the study as it is edited. By default it has another output folder than `hdps-duck run`."""
        if self.is_running:
            raise InputError("A run is under way. Wait for it, or stop it.")
        editor.study()
        out = self.out or editor.path.with_name(f"{editor.path.stem}_app_results")
        self.runs = [*self.finished[-2:], Run(editor.text, editor.path, out.absolute(), blind=self.blind)]

    def stop(self) -> None:
        """End the run that is under way, if any."""
        if self.is_running:
            self.runs[-1].stop()


def set_excluded(editor: StudyEditor, dimension: str, code: str, *, excluded: bool) -> None:
    """Leave a covariate's code out of its dimension, or let it back in."""
    dimensions = candidate_dimensions(editor.study())
    name = owner_of(dimension, dimensions)
    if name is None:
        raise InputError(f"The study no longer has a dimension {dimension!r}. Run it again.")
    codes = [own for own in dimensions[name].exclude_groups if own != code] + [code] * excluded
    editor.change({("dimensions", name, "exclude_groups"): codes or None})
