"""Patient data stay in the output folder or the scratch folder, however a run ends."""

import gzip
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd
import pytest

import hdps_duck
from hdps_duck import InputError, load_study, templates
from hdps_duck.sources import table

posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """The system's temporary folder. Whatever is made in it, even for a moment, changes its time."""
    (folder := tmp_path / "temporary").mkdir()
    os.utime(folder, ns=(0, 0))
    templates.call("hdps_version", "duckdb")  # compiled SQL templates are cached there
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def packed(study, monkeypatch):
    """The study with a compressed dimension, and with every file read as a large one is."""
    monkeypatch.setattr(table, "MOST_ROWS_IN_MEMORY", 1)
    study.with_name("dx.csv.gz").write_bytes(gzip.compress(study.with_name("dx.csv").read_bytes()))
    study.write_text(study.read_text("utf-8").replace("dx.csv", "dx.csv.gz"), "utf-8")
    return study


@pytest.mark.parametrize(
    "words",
    [
        "run data/study.yml --out out --no-report",
        "select data/study.yml --out out --scratch out",
        "init data --out out.yml",
        pytest.param("plasmode data/study.yml --out out --replicates 2 --no-report", marks=pytest.mark.slow),
    ],
)
def test_a_relative_output_folder_gets_everything(command, packed, watched, words):
    os.utime(packed.parent, ns=(0, 0))
    assert command(*words.split())[0] == 0
    assert watched.stat().st_mtime_ns == packed.parent.stat().st_mtime_ns == 0
    assert {path.stem for path in watched.parent.iterdir()} == {"data", "temporary", "out"}


def test_without_a_folder_nothing_is_written_and_the_result_is_the_same(packed, watched, tmp_path):
    expected = hdps_duck.run(packed, "out", report=False)
    for folder in (folders := (tmp_path, packed.parent, watched)):
        os.utime(folder, ns=(0, 0))
    found = hdps_duck.run(packed, report=False)
    assert hdps_duck.check(packed).problems == []
    with hdps_duck.steps(packed) as steps:
        assert len(steps.select()) == 12
    assert [folder.stat().st_mtime_ns for folder in folders] == [0, 0, 0]
    for name in ("estimates", "covariates"):
        pd.testing.assert_frame_equal(found.tables[name], expected.tables[name])


def test_data_too_large_for_memory_ask_for_a_scratch_folder(study):
    given = load_study(study).as_given() | {"resources": {"memory_limit": "200KB"}}
    with pytest.raises(InputError, match=r"ran out of room.*--scratch"):
        hdps_duck.select(given)


@pytest.mark.engines
def test_a_local_spark_is_not_started_without_a_folder(study):
    pytest.importorskip("pyspark")
    script = "import sys, hdps_duck; print(hdps_duck.check(sys.argv[1]).problems)"
    study.write_text(study.read_text("utf-8") + "database: spark://local\n", "utf-8")
    assert b"--scratch" in subprocess.check_output([sys.executable, "-c", script, study])


# A run that says when its data are staged, and then does what its first argument says.
PAUSED = """
import sys, time, threading
import hdps_duck
from hdps_duck.cli import program
from hdps_duck.warehouse import build
from hdps_duck.sources import table

def pause(runner, how=sys.argv.pop(1)):
    print("staged", flush=True)
    exec(how)

table.MOST_ROWS_IN_MEMORY, build.build_models = 1, pause
hdps_duck.run(sys.argv[2], sys.argv[4]) if sys.argv[1] == "python" else program()
"""
SLEEP = "time.sleep(60)"


def stopped(number, how, *words):
    """The exit status and the errors of a paused run that is sent a signal."""

    def heed():  # a background job ignores some
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    command = [sys.executable, "-c", PAUSED, how, words[0], "data/study.yml", "--out", "out", *words[1:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed) as run:
        assert run.stdout.readline() == b"staged\n"
        assert list(Path().rglob("hdps-staged-*/*.parquet"))
        run.send_signal(number)
        errors = run.communicate(timeout=50)[1].decode()
    return run.returncode, [line for line in errors.splitlines() if not line.startswith("[")]


def leftovers():
    return [path for path in Path().rglob("*") if "hdps-temporary" in str(path) or "hdps-staged" in str(path)]


@posix
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "how", "words"),
    [
        ("SIGTERM", SLEEP, ["run"]),
        ("SIGHUP", SLEEP, ["select", "--scratch", "scratch"]),
        ("SIGTERM", SLEEP, ["python"]),
        (
            "SIGINT",
            "runner.engine.connection.execute('select sum(hash(range)) from range(1e12::bigint)')",
            ["run"],
        ),
        ("SIGINT", f"try: {SLEEP}\nexcept BaseException: pass\n{SLEEP}", ["run"]),
        ("SIGINT", f"type('Finalised', (), {{'__del__': lambda _: {SLEEP}}})()\n{SLEEP}", ["run"]),
        ("SIGINT", f"threading.Thread(target=lambda: {SLEEP}).start()\n{SLEEP}", ["run"]),
    ],
    ids=["terminated", "hung up", "from Python", "in a query", "swallowed", "in a finaliser", "in a thread"],
)
def test_a_signal_ends_a_run_quietly_and_leaves_no_data(study, watched, name, how, words):
    number = getattr(signal, name)
    assert stopped(number, how, *words) == (128 + number, [])
    assert leftovers() == [] and not Path("out/patients").exists()


@posix
@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--scratch", "scratch"]])
def test_what_a_kill_leaves_is_private_and_the_next_run_clears_it(command, study, watched, options):
    assert stopped(signal.SIGKILL, SLEEP, "run", *options)[0] == -signal.SIGKILL
    drafts, work = Path("out/.hdps-duck"), Path("scratch" if options else "out/patients")
    tops = [path for path in leftovers() if path.parent in (drafts, work)]
    assert sorted(path.parent for path in tops) == [drafts, drafts, work, work]  # each a folder and its lock
    assert all(path.stat().st_mode & 0o077 == 0 for path in tops)
    assert all(path in tops or set(path.parents) & set(tops) for path in leftovers())
    if options:
        assert command("select", study, "--out", "another", *options)[0] == 0
        assert all(drafts in path.parents for path in leftovers())
    assert command("select", study, "--out", "out")[0] == 0
    assert leftovers() == []


def test_a_call_leaves_the_callers_signal_handlers_as_they_were(study, tmp_path):
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    hdps_duck.select(study, tmp_path / "out")
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before


@posix
def test_ctrl_c_in_a_query_reaches_a_caller_as_a_keyboard_interrupt(study, monkeypatch):
    def query_for_ever(runner):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        runner.engine.fetch("long", "select sum(hash(range)) from range(1e12::bigint)")

    monkeypatch.setattr("hdps_duck.warehouse.build.build_models", query_for_ever)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            hdps_duck.select(load_study(study).as_given() | {"resources": {"threads": 1}})
    finally:
        signal.signal(signal.SIGINT, before)
