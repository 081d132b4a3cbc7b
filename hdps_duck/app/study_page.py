"""What a study's page shows: its tab, the fields of that tab, and each mistake in its place."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hdps_duck.app.forms import Form, Group
from hdps_duck.app.problems import Mistake, placed
from hdps_duck.app.results import result_values
from hdps_duck.app.state import OpenStudy
from hdps_duck.errors import InputError
from hdps_duck.study.yaml_text import Document

# What a page's address says of it, besides its study.
VIEW = ("tab", "entry", "run", "beside", "sample", "search", "copy")
TABS = {
    "data": "Data",
    "design": "Design",
    "check": "Check",
    "estimates": "Estimates",
    "covariates": "Covariates",
    "history": "History",
    "file": "Study file",
}
_OF_RESULTS = ("estimates", "covariates", "history")
_WITH_SIDE_PANEL = ("check", *_OF_RESULTS)


def page_values(study: OpenStudy, view: Mapping[str, str]) -> dict[str, Any]:
    """The values of study.html. A text that is not YAML has no fields, so it is all that is shown."""
    values: dict[str, Any] = {"study": study, "editor": study.editor, "stamp": study.stamp}
    values |= {"running": study.is_busy, "typed": {}, "refused": {}}
    try:
        document = study.editor.document()
        tabs = {name: title for name, title in TABS.items() if study.drafted or name != "data"}
    except InputError:
        document, tabs = Document({}), {"file": TABS["file"]}
    form = Form(document.data, study.drafted.guesses if study.drafted else [], _entry(view))
    first = "data" if study.has_open_questions else "estimates"
    tab = next(name for name in (view.get("tab"), first, "file") if name in tabs)
    mistakes = _mistakes(study, document, form, tab)
    if view.get("focus") == "first" and mistakes and tab != "file":
        tab = mistakes[0].tab or tab
    values |= {"tabs": tabs, "tab": tab, "form": form, "mistakes": mistakes, "view": {**view, "tab": tab}}
    values |= {"has_side_panel": tab in _WITH_SIDE_PANEL, "title": document.data.get("name")}
    if tab in _OF_RESULTS:
        try:
            values |= result_values(study, tab, view)
        except InputError as error:
            values["unreadable"] = str(error)
    values["notices"], study.notices = list(dict.fromkeys(study.notices)), []
    return values


def _entry(view: Mapping[str, str]) -> tuple[str, ...]:
    with suppress(ValueError, TypeError):
        return tuple(json.loads(view.get("entry", "")))
    return ()


def _mistakes(study: OpenStudy, document: Document, form: Form, tab: str) -> list[Mistake]:
    """A setting that has a field on several tabs is marked on the present one."""
    if not (messages := study.mistakes()):
        return []
    groups: dict[str, list[Group]] = {
        "design": [group for section in form.design() for group in section.groups],
        tab if tab in _WITH_SIDE_PANEL else "estimates": form.side(),
        "data": form.questions(),
    }
    groups = dict(sorted(groups.items(), key=lambda item: item[0] != tab))
    return [placed(message, study.editor.path.name, document, groups) for message in messages]
