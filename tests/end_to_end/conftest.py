import shutil
from pathlib import Path

import pytest

from tests.commands import status_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
STUDY = """
cohort: {from: cohort.csv, comparator: A, targets: B, covariates: [age, female, year]}
outcomes:
  outcome: {event: outcome, time: followup_days}
dimensions:
  dx: {from: dx.csv, date: event_date, lookback_days: all, truncate: 3}
  rx: {from: rx.csv, date: event_date, lookback_days: 90}
  lab: {from: lab.csv, date: event_date}
analysis: {top_codes: all, k: 12, truncate_percentile: 99}
"""


@pytest.fixture
def study(tmp_path):
    """The study of baseline.R, beside a copy of the fixtures."""
    folder = shutil.copytree(FIXTURES, tmp_path / "data")
    (folder / "study.yml").write_text(STUDY, encoding="utf-8")
    return folder / "study.yml"


@pytest.fixture
def command(capsys):
    """Run the command line, and return its exit status and all that it printed."""

    def call(*words):
        return status_of(*words), "".join(capsys.readouterr())

    return call
