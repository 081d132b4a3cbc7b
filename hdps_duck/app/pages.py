"""The app's addresses. Every action is a form that is posted, and answered with a page."""

import json
from collections.abc import Mapping
from threading import Lock
from typing import Any

import pandas as pd
from flask import Flask, Response, abort, redirect, render_template, request, send_file, url_for

from hdps_duck import formats
from hdps_duck.app import codes, words
from hdps_duck.app.actions import ADD, Post, Question
from hdps_duck.app.history import PastRun
from hdps_duck.app.state import AppState, OpenStudy
from hdps_duck.app.study_page import VIEW, page_values
from hdps_duck.errors import InputError
from hdps_duck.passwords import yaml_without_passwords
from hdps_duck.study.settings import as_list
from hdps_duck.study.yaml_text import MAX_BYTES

_MOST_CODES = 50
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
    app.jinja_env.globals.update(words=words, formats=formats, adding=lambda at: ADD + json.dumps(at))
    pages = Pages(state)
    app.add_url_rule(f"/{secret}/", "home", pages.home, methods=["GET", "POST"])
    app.add_url_rule(f"/{secret}/open", "choose", pages.choose, methods=["GET", "POST"])
    app.add_url_rule(f"/{secret}/status", "status", pages.status)
    app.add_url_rule(f"/{secret}/codes", "search", pages.search)
    app.add_url_rule(f"/{secret}/report/<int:number>", "report", pages.report)
    app.add_url_rule(f"/{secret}/export/<int:number>", "export", pages.export)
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
        """An open study. A post takes up the form's edits, and then does what its button says."""
        with self.lock:
            if self.state.latest is None:
                return redirect(url_for("choose"))
            study, view = self._study(), {key: request.values.get(key, "") for key in VIEW}
            if request.method == "POST":
                return self._answer(Post(self.state, study, request.form, view))
            study.look_at_disk()
            return self._page(study, view | {"focus": request.args.get("focus", "")})

    def choose(self) -> Any:
        """The study files that can be opened, and the way to a new one."""
        form, problem = request.form, None
        with self.lock:
            if request.method == "POST":
                try:
                    if "data" in form:
                        study = self.state.draft(form["data"], form["name"], form["encoding"].strip() or None)
                    else:
                        study = self.state.open(form["path"])
                    return redirect(url_for("home", study=self.state.opened.index(study)), 303)
                except InputError as error:
                    problem = str(error)
            return render_template("open.html", state=self.state, problem=problem, typed=_typed(form))

    def status(self) -> dict[str, Any]:
        """Whether a page is still true, and how far the work has come."""
        with self.lock:
            study = self._study()
            study.look_at_disk()
            return {"stamp": study.stamp, "busy": study.is_busy, "stage": study.job and study.job.stage}

    def search(self) -> str:
        """The codes that match, as part of a page. The first search of a table waits for its scan."""
        try:
            with self.lock:
                listings = [self._study().listing(name) for name in as_list(request.args["in"])]
            recorded = pd.DataFrame([row for job in listings for row in job.result()], columns=codes.COLUMNS)
        except InputError as error:
            return render_template("codes.html", problem=words.in_plain_words(str(error)))
        found = codes.matching(recorded, request.args["search"])
        rows = found.head(_MOST_CODES).to_dict("records")
        return render_template("codes.html", rows=rows, total=len(found), has_records=bool(listings))

    def report(self, number: int) -> Response:
        """The report of a run, as that run left it."""
        response = Response((self._run(number).folder / "report.html").read_bytes(), mimetype="text/html")
        response.headers["Content-Security-Policy"] = _REPORT
        return response

    def export(self, number: int) -> Response:
        """The masked bundle of a run."""
        bundle = self._run(number).bundle
        return send_file(bundle, as_attachment=True) if bundle.exists() else abort(404)

    def _study(self) -> OpenStudy:
        """The study that a page names, so that each tab keeps its own, or else the last one opened."""
        number = request.values.get("study", type=int)
        named = dict(enumerate(self.state.opened)).get(number or 0)
        return (self.state.latest if number is None else named) or abort(404)

    def _run(self, number: int) -> PastRun:
        with self.lock:
            runs = self._study().history.runs()
        return next((run for run in runs if run.number == number and not run.is_withheld), None) or abort(404)

    def _answer(self, post: Post) -> Any:
        try:
            post.carry_out()
        except Question as question:
            values = {"study": post.study, "view": self._address(post.study, post.view)}
            return render_template("question.html", question=question, **values)
        except InputError as error:
            post.study.notices.append(str(error))
        finally:
            post.study.remember()
        if post.refused:
            typed = _typed({name: post.form.get(name, "") for name in post.refused})
            return self._page(post.study, post.view | {"focus": "here"}, typed=typed, refused=post.refused)
        page = "choose" if post.action == "choose" else "home"
        return redirect(url_for(page, **self._address(post.study, post.view)), 303)

    def _page(self, study: OpenStudy, view: Mapping[str, str], **further: Any) -> str:
        values = page_values(study, view) | further
        values["view"] = self._address(study, values["view"])
        return render_template("study.html", **values)

    def _address(self, study: OpenStudy, view: Mapping[str, str]) -> dict[str, Any]:
        return {"study": self.state.opened.index(study)} | _typed(
            {key: own for key, own in view.items() if own}
        )


def _typed(form: Mapping[str, str]) -> dict[str, Any]:
    """What was typed, as a page may repeat it."""
    return {name: yaml_without_passwords(text) for name, text in form.items()}


def _keep_private(response: Response) -> Response:
    """Tell the browser to cache nothing, to load nothing from elsewhere, and not to pass the address on."""
    response.headers.setdefault("Content-Security-Policy", _OWN_PAGES)
    response.headers.update(
        {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
    )
    return response
