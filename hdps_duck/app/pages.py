"""The app's addresses. Every action is a form that is posted, and answered with a page."""

import json
from collections.abc import Mapping
from threading import Lock
from typing import Any
from urllib.parse import urlencode

from flask import Flask, Response, abort, redirect, render_template, request, url_for

from hdps_duck.app.editor import StudyEditor
from hdps_duck.app.fields import changes_in, groups_of
from hdps_duck.app.state import AppState, set_excluded
from hdps_duck.app.study_page import page_values
from hdps_duck.errors import InputError
from hdps_duck.passwords import yaml_without_passwords
from hdps_duck.study.yaml_text import MAX_BYTES

_CHANGED_ON_DISK = "The study file has changed on disk. These are its new settings."
_OWN_PAGES = (
    "default-src 'self'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# The report is a page of its own, with inline scripts. It can reach nothing, this app included.
_REPORT = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; img-src data: blob:; "
    "font-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline' 'unsafe-eval'"
)


def create_app(state: AppState, secret: str, ticket: str | None = None) -> Flask:
    """The app, all of which is under /SECRET/. The first visit to /TICKET is redirected there."""
    app = Flask(__name__, static_url_path=f"/{secret}/static")
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=5 * MAX_BYTES)
    app.config.update(MAX_FORM_MEMORY_SIZE=5 * MAX_BYTES)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    pages = Pages(state)
    app.add_url_rule(f"/{secret}/", "home", pages.home, methods=["GET", "POST"])
    app.add_url_rule(f"/{secret}/open", "choose", pages.choose, methods=["GET", "POST"])
    app.add_url_rule(f"/{secret}/status", "status", pages.status)
    app.add_url_rule(f"/{secret}/report", "report", pages.report)
    if ticket:
        app.add_url_rule(f"/{ticket}", "admit", pages.admit)
    app.after_request(_keep_private)
    return app


class Pages:
    """The pages of one app. Requests may come at the same time, so a lock lets one at a time change it."""

    def __init__(self, state: AppState) -> None:
        self.state, self.lock = state, Lock()
        self._ticket = Lock()  # taken by the first visitor, and never given back

    def admit(self) -> Any:
        """Lead the browser that the command opened to the app's address."""
        if not self._ticket.acquire(blocking=False):
            abort(410, "This link has been used. Open the address that the terminal shows.")
        return redirect(url_for("home"))

    def home(self) -> Any:
        """The open study. A post applies the form's edits, and then does what its button says."""
        with self.lock:
            if (editor := self.state.editor) is None:
                return redirect(url_for("choose"))
            if request.method == "GET":
                notice = _CHANGED_ON_DISK if editor.check_disk() and not editor.is_outdated else None
                return render_template(
                    "study.html", notice=notice, **page_values(self.state, editor, request.args)
                )
            action, *arguments = json.loads(request.form.get("do", '["apply"]'))
            view = {key: request.form[key] for key in ("tab", "sample", "search") if request.form.get(key)}
            try:
                if action not in {"discard", "stop"}:
                    _apply(editor, request.form)
                if action == "run" and editor.check_disk():
                    raise InputError(
                        "The study file has changed on disk. Check the settings, and press Run again."
                    )
                view |= self._do(editor, action, *arguments)
            except InputError as error:
                typed = request.form if request.form.get("version") == editor.version else {}
                typed = {name: yaml_without_passwords(text) for name, text in typed.items()}
                values = page_values(self.state, editor, view) | {"problem": str(error), "typed": typed}
                return render_template("study.html", **values)
            return redirect(url_for("choose" if action == "choose" else "home") + "?" + urlencode(view), 303)

    def choose(self) -> Any:
        """The study files that can be opened."""
        problem = None
        with self.lock:
            if request.method == "POST":
                try:
                    self.state.open(request.form["path"])
                    return redirect(url_for("home"), 303)
                except InputError as error:
                    problem = str(error)
            return render_template("open.html", state=self.state, problem=problem)

    def status(self) -> dict[str, Any]:
        """How far the run has come."""
        return {
            "running": self.state.is_running,
            "stage": self.state.runs[-1].stage if self.state.runs else "",
        }

    def report(self) -> Response:
        """The report of the last run that finished, as that run left it."""
        if not self.state.finished:
            abort(404)
        response = Response(self.state.finished[-1].report, mimetype="text/html")
        response.headers["Content-Security-Policy"] = _REPORT
        return response

    def _do(self, editor: StudyEditor, action: str, *arguments: str) -> dict[str, str]:
        """Do what a button asks, and return the tab that it chooses, if any."""
        if action == "run":
            self.state.run(editor)
        elif action == "stop":
            self.state.stop()
        elif action == "save":
            editor.save()
        elif action == "save_as":
            editor.save_as(request.form["copy"].strip())
        elif action == "discard":
            self.state.editor = StudyEditor(editor.path)
        elif action in {"exclude", "include"}:
            set_excluded(editor, *arguments, excluded=action == "exclude")
        return {"tab": arguments[0]} if action == "tab" else {}


def _apply(editor: StudyEditor, form: Mapping[str, str]) -> None:
    """Take up what the user typed, whether in the fields or in the file's whole text."""
    if form.get("version") != editor.version:
        raise InputError(
            "The study has changed since this page was drawn, perhaps in another tab. Try again."
        )
    if "text" in form:
        editor.rewrite(form["text"])
    elif changes := changes_in(form, groups_of(editor.study(), editor.settings())):
        editor.change(changes)


def _keep_private(response: Response) -> Response:
    """Tell the browser to cache nothing, to load nothing from elsewhere, and not to pass the address on."""
    response.headers.setdefault("Content-Security-Policy", _OWN_PAGES)
    response.headers.update(
        {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
    )
    return response
