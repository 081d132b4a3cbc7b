"""The study of a stored result opens, although a later rule would refuse a new study like it."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import hdps_duck

RESULTS = Path(__file__).parents[1] / "stored" / "v1" / "results"
# Version 1 took none of these for a password.
LATER_REFUSED = {
    "resources": {"threads": 2000},
    "database": "me:Zq9Xw7@db.duckdb",
    "warehouse": {"settings": {"ssl.passphrase": "Zq9Xw7", "url": "https://store/a?sig=Zq9Xw7"}},
}


def stored_with(blocks, folder):
    results = shutil.copytree(RESULTS, folder / "results")
    run = json.loads((results / "run.json").read_bytes())
    run["study"] |= blocks
    run["settings"] |= blocks
    (results / "run.json").write_text(json.dumps(run), "utf-8")
    return hdps_duck.open_result(results)


@pytest.mark.parametrize("key", LATER_REFUSED)
def test_a_result_of_version_1_opens_whole(key, tmp_path):
    result, plain = stored_with({key: LATER_REFUSED[key]}, tmp_path), hdps_duck.open_result(RESULTS)
    given = result.study.model_dump(mode="json", exclude_unset=True)
    assert given[key] == LATER_REFUSED[key]
    assert list(result.tables) == list(plain.tables) and result.estimates.equals(plain.estimates)
    with pytest.raises(ValueError, match=r"1024|no password"):
        hdps_duck.Study.model_validate(given)


def test_its_report_and_export_repeat_no_password(tmp_path):
    result = stored_with(LATER_REFUSED, tmp_path)
    result.report(tmp_path / "report.html")
    result.export(tmp_path / "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        written = [(tmp_path / "report.html").read_bytes(), *map(bundle.read, bundle.namelist())]
    assert len(written) > 5 and not any(b"Zq9Xw7" in content for content in written)
