import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import hdps_duck

DOCS = Path(__file__).parents[2] / "docs"
pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_tutorial_runs_as_written(tmp_path):
    for language, text in blocks("tutorial.md"):
        if language == "yaml":
            (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
        for line in text.splitlines() if language == "sh" else ():
            subprocess.run(
                [sys.executable, "-m", "hdps_duck", *shlex.split(line)[1:]], cwd=tmp_path, check=True
            )
    estimates = hdps_duck.open_result(tmp_path / "results").estimates.set_index("analysis")
    assert (estimates["status"] == "ok").all() and (tmp_path / "bundle.zip").exists()
    assert estimates["estimate"]["crude"] > 1 > estimates["estimate"]["hdps"]


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, text in blocks("python.md"):
        exec(text, names)
    assert (names["result"].estimates["status"] == "ok").all() and (tmp_path / "again.html").exists()
