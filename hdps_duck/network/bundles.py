"""Reading the bundles that sites have exported, and refusing those that cannot be pooled.

A bundle comes from elsewhere. Nothing in it is unpacked to disk or run, only four files are read, and each of
those has a limit.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from hdps_duck.errors import InputError
from hdps_duck.formats import MASKED, listed
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.numerics.profiles import GRID, Profile
from hdps_duck.report.bundle_record import POOLED_FILES, Name, PoolingRecord
from hdps_duck.results.folder import MANIFEST
from hdps_duck.results.storage import read_csv
from hdps_duck.sources.paths import is_hidden
from hdps_duck.tables import ANALYSIS, COUNTS, INTERVAL, MEASURE
from hdps_duck.topics.checks.tables import CHECKS

MAX_BUNDLES = 200
MAX_BYTES = 256 * 2**20  # of a file once unpacked. 5 comparisons of 100 outcomes take about 10 MB.
MAX_RECORD_BYTES = 8 * 2**20
RECORD = "export.json"
KEY = [*ANALYSIS, *MEASURE]
VERDICTS = [f"check_{name}" for name in CHECKS]
_MEASURES = ("hazard_ratio", "risk_difference", "risk_ratio", "odds_ratio", "mean_difference")
_AGAIN = "Ask the site to export it again, and to send it unchanged."

_NUMBERS = (*INTERVAL, "std_error", "horizon_days")
_COLUMNS = {  # the columns of text that are read of each file, and those of numbers
    "estimates.csv": ((*ANALYSIS, "measure", "status", *VERDICTS), (*_NUMBERS, *COUNTS)),
    "controls.csv": (
        ("target", "comparator", "control", "analysis", "measure", "status"),
        (*_NUMBERS, "true_ratio"),
    ),
    "profiles.csv": ((*ANALYSIS, "kind"), ("log_hazard_ratio", *Profile._fields)),
}


class _Record(BaseModel, strict=True):
    name: Name
    blind: bool
    versions: dict[Name, Name]
    pooling: PoolingRecord | None = None


@dataclass(frozen=True)
class Bundle:
    path: Path
    site: str
    study_name: str
    version: str
    record: PoolingRecord
    estimates: pd.DataFrame
    controls: pd.DataFrame  # the negative controls, each as an `outcome`
    profiles: dict[tuple[str, ...], Profile | None]  # by ANALYSIS. None is one that the site has withheld.


class _Damaged(ValueError):
    """What is wrong with a bundle's content."""


def read_bundles(paths: Sequence[Path]) -> list[Bundle]:
    if not 0 < len(paths) <= MAX_BUNDLES:
        raise InputError(f"There are {len(paths):,} bundles. Give from 1 to {MAX_BUNDLES}.")
    bundles: list[Bundle] = []
    for bundle in map(_read_bundle, paths):
        for earlier in bundles:
            _refuse_pair(earlier, bundle)
        bundles.append(bundle)
    return bundles


def _refuse_pair(first: Bundle, second: Bundle) -> None:
    both, ours, theirs = f"{first.path} and {second.path}", first.record, second.record
    has_same_figures = ours.files == theirs.files and first.estimates["estimate"].notna().any()
    if ours.run == theirs.run or has_same_figures:
        raise InputError(f"{both} hold the same results, whose patients would count twice. Leave one out.")
    blocks = sorted({block for block, _ in ours.protocol.items() ^ theirs.protocol.items()})
    if blocks:
        remedy = "Have both sites run the same study file, with the same code lists and definitions."
        if first.version != second.version:
            remedy += f" They also ran different releases, {first.version} and {second.version}."
        raise InputError(f"{both} come from different protocols, which differ in {listed(blocks)}. {remedy}")
    if first.site == second.site:
        remedy = "If they are different sites, rename a file, or export it with another --site."
        raise InputError(f"{both} are both from the site {first.site!r}. {remedy}")


def _read_bundle(path: Path) -> Bundle:
    try:
        with _files_of(path) as read:
            record = _Record.model_validate(json.loads(read(RECORD, MAX_RECORD_BYTES)))
            if record.blind:
                raise InputError(
                    f"{path} is from a blind run, and has no estimates. Ask for one without --blind."
                )
            if (pooling := record.pooling) is None:
                remedy = "Ask the site to run and export the study with this release."
                raise InputError(
                    f"{path} is from an earlier release, and has no record of its protocol. {remedy}"
                )
            tables = {name: _table(name, read, pooling.files.get(name)) for name in POOLED_FILES}
        controls = tables["controls.csv"].rename(columns={"control": "outcome"})
        if tables["estimates.csv"].empty:
            raise _Damaged("it has no estimates")
        return Bundle(
            path,
            printable(pooling.site or path.absolute().name.removesuffix(".zip"))[:100],
            record.name,
            printable(record.versions.get("hdps-duck", "unknown")),
            pooling,
            _checked_estimates(tables["estimates.csv"]),
            _checked_estimates(controls[controls["true_ratio"] == 1]),
            dict(_profiles(tables["profiles.csv"])),
        )
    except InputError:
        raise
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is damaged: {RECORD} has no valid {place!r:.60}. {_AGAIN}") from None
    except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged: {printable(str(error)):.200}. {_AGAIN}") from None


@contextmanager
def _files_of(path: Path) -> Iterator[Callable[[str, int], bytes]]:
    """Yield a function that reads one file of a folder or an archive, up to a limit."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the folders or .zip files that `export` wrote.")
    with ExitStack() as stack:
        root: Path | zipfile.Path = (
            path if path.is_dir() else zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
        )
        # Packing a bundle's folder again, or unpacking its archive, puts it one folder down.
        inner = [each for each in root.iterdir() if each.is_dir() and not is_hidden(each.name)]
        if not (root / RECORD).is_file() and len(inner) == 1 and (inner[0] / RECORD).is_file():
            root = inner[0]
        if not (root / RECORD).is_file():
            is_result = (root / MANIFEST).is_file()
            what = "the output folder of a run" if is_result else f"not a bundle, since it has no {RECORD}"
            raise InputError(f"{path} is {what}. Give what `hdps-duck export` writes.")

        def read(name: str, limit: int) -> bytes:
            if not (root / name).is_file():
                raise _Damaged(f"{name} is missing")
            file: IO[bytes]
            with (root / name).open("rb") as file:
                content = file.read(limit + 1)
            if len(content) > limit:
                raise InputError(f"{path}: {name} is larger than the limit of {limit // 2**20} MB. {_AGAIN}")
            return content

        yield read


def _table(name: str, read: Callable[[str, int], bytes], digest: str | None) -> pd.DataFrame:
    texts, numbers = _COLUMNS[name]
    types = dict.fromkeys(texts, "string") | dict.fromkeys(numbers, "double")
    if digest is None:
        return pa.schema(list(types.items())).empty_table().to_pandas()
    if sha256(content := read(name, MAX_BYTES)).hexdigest() != digest:
        raise _Damaged(f"{name} was changed after the export, as a spreadsheet does on saving it")
    table = read_csv(io.BytesIO(content), types, has_others=True)
    if table[list(texts)].isna().any(axis=None) or any(table[each].str.len().max() > 5000 for each in texts):
        raise _Damaged(f"{name} has a name that is missing or far too long")
    return table


def _checked_estimates(rows: pd.DataFrame) -> pd.DataFrame:
    given = rows.dropna(subset="estimate")
    is_possible = np.isfinite(given["estimate"]) & given["std_error"].between(1e-100, 1e100)
    is_possible &= (given["estimate"] > 0) | ~given["measure"].map(is_ratio).astype(bool)
    if not (is_possible.all() and rows["measure"].isin(_MEASURES).all()) or rows.duplicated(KEY).any():
        raise _Damaged("it has an impossible estimate, or one estimate twice")
    return rows


def _profiles(table: pd.DataFrame) -> Iterator[tuple[tuple[str, ...], Profile | None]]:
    points, curves = table["log_hazard_ratio"].to_numpy(), table[list(Profile._fields)].to_numpy()
    for key, rows in table.groupby(ANALYSIS, sort=False).indices.items():
        if table["kind"].iloc[rows[0]] == MASKED:
            yield key, None
            continue
        profile = Profile(*curves[rows].T)
        is_whole = np.array_equal(points[rows], GRID) and (np.abs(curves[rows, :2]) < 1e12).all()
        is_concave = (np.diff(profile.slope) <= 1e-6 * (1 + np.abs(profile.slope).max())).all()
        if (
            not (is_whole and is_concave)
            or ((profile.slope_variance < 0) | (profile.slope_variance > 1e24)).any()
        ):
            raise _Damaged(f"the profile of {', '.join(key)} is not that of a likelihood")
        yield key, profile


def printable(text: str) -> str:
    """Text from a bundle without line breaks, or the codes by which it could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text).strip()
