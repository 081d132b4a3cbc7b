"""What a posted form does: first it takes up what was typed, and then it does what its button says."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hdps_duck.app import entries, words
from hdps_duck.app.editor import with_passwords
from hdps_duck.app.fields import typed_changes
from hdps_duck.app.places import differences, value_at, with_values
from hdps_duck.app.state import AppState, OpenStudy
from hdps_duck.errors import InputError
from hdps_duck.passwords import holds_password, yaml_without_passwords
from hdps_duck.study.saving import study_text
from hdps_duck.study.settings import Location

ADD = "add "  # A field whose name is this and the place of a block holds the name of a new entry.
_SURE = "sure"  # the last argument of an action to which the user has said yes
_NEEDING_A_VALID_STUDY = {
    "run": "The study has not been run",
    "check": "The data have not been checked",
    "save": "The study file has not been saved",
    "save_copy": "No copy has been saved",
}
_CHANGED_ELSEWHERE = "The study was changed elsewhere while this page was open, in another tab or on disk."


@dataclass
class Question(Exception):
    """Going on would lose something. `action` is what the answer `yes` does, and `no` does nothing."""

    text: str
    details: Sequence[str]
    yes: str
    no: str
    action: Sequence[Any]


@dataclass
class Post:
    """One press of a button. `view` is what the next page shows, and `refused` has each field's error."""

    state: AppState
    study: OpenStudy
    form: Mapping[str, str]
    view: dict[str, str]
    refused: dict[str, str] = field(default_factory=dict)

    @property
    def action(self) -> str:
        return str(json.loads(self.form.get("do", '["apply"]'))[0])

    def carry_out(self) -> None:
        action, arguments = self.action, json.loads(self.form.get("do", "[]"))[1:]
        self.study.look_at_disk()
        is_stale = self.form["version"] != self.study.editor.version
        if action == "stop" and self.study.job:
            self.study.job.stop()
        self._take_typed()
        if self.refused:
            return
        if is_stale and action in ("run", "check", "save", "confirm"):
            raise InputError(f"{_CHANGED_ELSEWHERE} Look at the settings, and press the button again.")
        if action in _NEEDING_A_VALID_STUDY and self.study.mistakes_in_settings():
            self.study.notices.append(f"{_NEEDING_A_VALID_STUDY[action]}. First mend what is marked.")
            self.view["focus"] = "first"
        else:
            getattr(self, f"do_{action}")(*arguments)

    def _take_typed(self) -> None:
        editor = self.study.editor
        drawn = editor.text_of(self.form["version"])
        if "text" in self.form:
            self._take_text(with_passwords(self.form["text"], drawn), drawn)
        elif any(name.startswith(("[", ADD)) for name in self.form):
            changes = typed_changes(self.form, before := editor.settings(drawn)) | self._new_entries(before)
            try:
                editor.settings()
            except InputError:  # Someone has broken the text since.
                self._take_text(study_text(with_values(before, changes), drawn), drawn)
            else:
                self._take_fields(changes, before)

    def _take_text(self, typed: str, drawn: str) -> None:
        editor = self.study.editor
        if typed == drawn:
            return
        if editor.text not in (drawn, typed):
            shown = yaml_without_passwords(typed)
            ours, theirs = shown.split("\n"), editor.shown.split("\n")
            details = [f"Only in yours: {line}" for line in ours if line not in theirs]
            details += [f"Only in the other: {line}" for line in theirs if line not in ours]
            raise Question(_CHANGED_ELSEWHERE, details, "Keep mine", "Keep the other", ["rewrite", shown])
        editor.rewrite(typed)

    def _take_fields(self, changes: Mapping[Location, Any], before: Mapping[str, Any]) -> None:
        """Changes to different settings are all kept. Of two changes to one setting, the user chooses."""
        now = self.study.editor.settings()
        clashes = {
            at: own
            for at, own in changes.items()
            if value_at(now, at) not in (value_at(before, at), own) and not holds_password(str(own))
        }
        self._change({at: own for at, own in changes.items() if at not in clashes})
        if clashes:
            details = [
                f"{words.full_name(at)}: yours is {words.value_text(own)}, "
                f"and the other is {words.value_text(value_at(now, at))}"
                for at, own in clashes.items()
            ]
            raise Question(
                _CHANGED_ELSEWHERE, details, "Keep mine", "Keep the other", ["set", [*clashes.items()]]
            )

    def _new_entries(self, settings: Mapping[str, Any]) -> dict[Location, Any]:
        """A name that was typed is added whichever button is pressed, so that it is not lost."""
        changes: dict[Location, Any] = {}
        for name, typed in self.form.items():
            if name.startswith(ADD) and typed.strip():
                try:
                    changes |= entries.adding(
                        settings, tuple(json.loads(name.removeprefix(ADD))), typed.strip()
                    )
                    self.view |= {"entry": json.dumps(list(changes)[-1]), "focus": "entry"}
                except InputError as error:
                    self.refused[name] = str(error)
        return changes

    def _change(self, changes: Mapping[Location, Any]) -> None:
        """What the file cannot hold, such as a password, is refused at its field. The rest is changed."""
        editor = self.study.editor
        before, aside = editor.settings(), editor.set_aside
        try:
            editor.change(changes)
        except InputError:
            for at, value in changes.items():
                try:
                    editor.change({at: value})
                except InputError as error:
                    name = json.dumps(at) if json.dumps(at) in self.form else ADD + json.dumps(at[:-1])
                    self.refused[name] = re.sub(r"^study, line \d+: ", "", str(error))
        for at, old, new in differences(before, editor.settings()):
            if at not in changes and (at in aside or at in editor.set_aside):
                self.study.notices.append(_notice(at, old, new, is_restored=at not in editor.set_aside))

    def _ask(self, answer: Sequence[str], text: str, details: Sequence[str], yes: str, no: str) -> None:
        if _SURE not in answer:
            raise Question(text, details, yes, no, [*json.loads(self.form["do"]), _SURE])

    def _unsaved_changes(self) -> list[str]:
        editor = self.study.editor
        with suppress(InputError):
            found = differences(editor.settings(editor.saved), editor.settings())
            return [words.change_text(*change) for change in found]
        return []

    def do_apply(self) -> None:
        """Nothing but taking up what was typed."""

    do_stop = do_choose = do_apply

    def do_show(self, view: Mapping[str, str]) -> None:
        self.view |= view

    def do_set(self, changes: Sequence[Any]) -> None:
        self._change({tuple(at): value for at, value in changes})

    def do_rewrite(self, text: str) -> None:
        self.study.editor.rewrite(with_passwords(text, self.study.editor.text))

    def do_confirm(self) -> None:
        self.study.confirm()
        self.view["tab"] = "design"

    def do_check(self) -> None:
        self.study.start_study("check")
        self.view["tab"] = "check"

    def do_run(self) -> None:
        self.study.start_study("run")
        tab = self.view.get("tab")
        self.view |= {
            "tab": tab if tab in ("covariates", "history") else "estimates",
            "run": "",
            "beside": "",
        }

    def do_save(self) -> None:
        self.study.editor.save()

    def do_save_copy(self) -> None:
        """The changes go to the copy, which is then the open study."""
        original = self.study
        try:
            copy = original.editor.save_copy(self.form["copy"].strip())
        except InputError as error:
            self.refused["copy"] = str(error)
            return
        self.study = self.state.open(str(copy))
        self.study.drafted = original.drafted
        original.editor.discard()
        original.remember()
        self.view = {"tab": "file"}

    def do_discard(self, *answer: str) -> None:
        if self.study.editor.text != self.study.editor.saved:
            text = "Discard the changes made since the study file was saved?"
            self._ask(answer, text, self._unsaved_changes(), "Discard them", "Keep them")
        self.study.editor.discard()

    def do_remove(self, at: Sequence[str], *answer: str) -> None:
        settings = self.study.editor.settings()
        details = [words.value_text(value_at(settings, tuple(at)) or [])]
        self._ask(answer, f"Remove the {words.owners(tuple(at))[0]}?", details, "Remove it", "Keep it")
        self._change(entries.removing(settings, tuple(at)))

    def do_exclude(self, dimension: str, code: str, excluded: bool) -> None:
        self._change(entries.excluding(self.study.editor.study(), dimension, code, excluded=excluded))

    def do_return_to(self, number: int, *answer: str) -> None:
        editor, run = self.study.editor, self.study.history.run(number)
        details = [words.change_text(*change) for change in differences(editor.settings(), run.settings)]
        self._ask(answer, f"Go back to the settings of run {number}?", details, "Go back", "Stay")
        editor.replace_settings(run.settings)
        editor.set_aside = {}

    def do_remove_run(self, number: int, *answer: str) -> None:
        self._ask(answer, f"Remove run {number}, with its tables and its report?", [], "Remove it", "Keep it")
        self.study.history.remove(number)

    def do_export(self, number: int) -> None:
        run = self.study.history.run(number)
        if not run.bundle.exists():
            self.study.start("export", folder=run.folder, bundle=run.bundle)


def _notice(at: Location, old: Any, new: Any, *, is_restored: bool) -> str:
    """What to tell the user of a setting that the app has changed to fit her choice of method."""
    name = words.full_name(at)
    if is_restored:
        return f"{name} is {words.value_text(new)} again."
    if new is None:
        return (
            f"{name} ({words.value_text(old)}) does not apply to this method, and is set aside until it does."
        )
    return f"{name} stays {words.value_text(new)}, since that analysis needs it."
