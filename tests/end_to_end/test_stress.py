import os
import subprocess
import sys

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.results.folder import claim

pytestmark = pytest.mark.slow

# Runs a study, and dies without any clean-up as the stage of a given name begins.
KILLED = """
import logging, os, sys, hdps_duck
class Kill(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith(sys.argv[3]):
            os._exit(9)
log = logging.getLogger("hdps_duck")
log.addHandler(Kill())
log.setLevel(logging.INFO)
hdps_duck.run(sys.argv[1], sys.argv[2])
"""


def snapshot(folder):
    """The results, without the kept counts and work in progress."""
    paths = [*folder.glob("[!.]*.*"), *folder.glob("patients/*.parquet")]
    return {path.name: path.read_bytes() for path in paths}


def run_command(study, out, **options):
    """Without writing bytecode, which a limit on file size would cut short and so spoil for later runs."""
    words = [sys.executable, "-B", "-m", "hdps_duck", "run", study, "--out", out, "--no-report"]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def test_a_kill_at_any_stage_leaves_the_earlier_results_and_the_inputs(study, tmp_path):
    out = tmp_path / "out"
    stages = hdps_duck.run(study, out).run["timings"]
    earlier, inputs = snapshot(out), snapshot(study.parent)
    for number, stage in enumerate(stages):
        os.utime(study.with_name("dx.csv"), (number, number))  # so that nothing is reused
        assert subprocess.run([sys.executable, "-c", KILLED, study, out, stage], check=False).returncode == 9
        assert snapshot(out) == earlier, stage
    assert snapshot(study.parent) == inputs and len(stages) > 6
    hdps_duck.run(study, out, report=False)
    assert snapshot(out)["estimates.csv"] == earlier["estimates.csv"]
    assert not [path for path in (out / "patients").iterdir() if path.is_dir()]


@pytest.mark.parametrize("limit", [2_000, 20_000])
def test_a_disk_that_fills_is_named_and_loses_nothing(study, tmp_path, limit):
    resource, out = pytest.importorskip("resource"), tmp_path / "out"
    hdps_duck.run(study, out, report=False)
    earlier = snapshot(out)
    os.utime(study.with_name("dx.csv"), (0, 0))
    ended = run_command(
        study, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert ended.returncode == 2 and "too large" in ended.stderr and "Traceback" not in ended.stderr
    assert snapshot(out) == earlier


def test_two_runs_cannot_share_a_folder(study, tmp_path):
    with claim(tmp_path / "out"):
        ended = run_command(study, tmp_path / "out")
    assert ended.returncode == 2 and "Another run is writing" in ended.stderr


def test_results_can_go_beside_the_inputs(study):
    inputs = snapshot(study.parent)
    assert run_command(study, study.parent).returncode == 0
    assert inputs.items() < snapshot(study.parent).items()


def test_a_locked_database_and_a_truncated_parquet_file_are_named(study, tmp_path):
    import duckdb

    text, parquet = study.read_text(encoding="utf-8"), study.with_name("dx.parquet")
    pd.read_csv(study.with_name("dx.csv"), dtype=str).to_parquet(parquet)
    parquet.write_bytes(parquet.read_bytes()[:-100])
    study.write_text(text.replace("dx.csv", "dx.parquet"), encoding="utf-8")
    ended = run_command(study, tmp_path / "out")
    assert ended.returncode == 2 and "dx.parquet" in ended.stderr and "Traceback" not in ended.stderr
    study.write_text(text + "database: held.duckdb", encoding="utf-8")
    with duckdb.connect(study.with_name("held.duckdb")):
        ended = run_command(study, tmp_path / "out")
    assert ended.returncode == 2 and "held.duckdb" in ended.stderr and "Traceback" not in ended.stderr


def test_nothing_needs_a_utf8_locale(study, tmp_path):
    text = study.read_text(encoding="utf-8").replace("  outcome:", "  認知症 é:")
    study.write_text(text, encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = [sys.executable, "-m", "hdps_duck", "run", study, "--out", tmp_path / "out"]
    subprocess.run(words, env=ascii_only, capture_output=True, check=True)
    assert set(hdps_duck.open_result(tmp_path / "out").estimates["outcome"]) == {"認知症 é"}
