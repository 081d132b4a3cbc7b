"""Simulated databases, written on first use, and the commands that analyse them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.harness import HDPS_DUCK, Bench, Cost, Figure
from hdps_duck.simulation import Scenario, write_simulation

HONG_KONG = 434_506
BASELINE = Path(__file__).with_name("baseline.R")


def workload(bench: Bench, patients: int = HONG_KONG, format: str = "parquet", **settings: Any) -> Path:
    """The folder of a scenario. It holds study.yml and, for a ready cohort, largest.yml.

    Its ids are scattered over a wide range, as real ones are. Only a CDM numbers its people in a row.
    """
    is_scattered = settings.get("form") != "omop" and not settings.get("text_ids")
    ids = {"integer_ids": "scattered" if is_scattered else "consecutive"}
    settings = {"patients": bench.size(patients), "seed": bench.seed} | ids | settings
    name = "_".join([format, *(f"{key}-{value}" for key, value in settings.items())])
    folder = bench.folder / re.sub(r"[^\w.-]", "", name)
    if not (folder / "study.yml").exists():
        write_simulation(Scenario(**settings), folder, format)
    return folder


def variant(study: Path, name: str, **blocks: Any) -> Path:
    """A copy of a study file beside it, with the given keys of each block changed. None empties a block."""
    given = yaml.safe_load(study.read_bytes())
    changed = given | {key: {} if new is None else given.get(key, {}) | new for key, new in blocks.items()}
    path = study.with_name(f"{name}.yml")
    path.write_text(yaml.safe_dump(changed, sort_keys=False), encoding="utf-8")
    return path


def output_of(bench: Bench, study: Path) -> Path:
    return bench.folder / "results" / f"{study.parent.name}_{study.stem}"


def run_cold(bench: Bench, study: Path, *options: str, repeats: int | None = None) -> Cost:
    """`hdps-duck run` into an empty folder, so with nothing kept from an earlier run."""
    out = output_of(bench, study)
    return bench.measure([*HDPS_DUCK, "run", study, "--out", out, *options], clear=out, repeats=repeats)


def run_baseline(bench: Bench, patients: int = HONG_KONG) -> tuple[Cost, Path]:
    """The seven steps in R on the largest comparison, and the folder of its answers."""
    out = bench.scratch(f"baseline_{patients}")
    return bench.measure(
        ["Rscript", BASELINE, workload(bench, patients, "csv"), "CCB", "ACEI", 250, out]
    ), out


def ranking_agreement(case: str, ours: Path, theirs: Path) -> Figure:
    """Whether the covariates.csv of two folders rank the same covariates in the same order."""
    key = ["dimension", "code", "level", "min_count", "patients"]
    first, second = (pd.read_csv(folder / "covariates.csv", dtype=str)[key] for folder in (ours, theirs))
    same = first.equals(second)
    return Figure(
        f"{case} of {len(second):,} covariates", "equal" if same else "differs", "equal to R's", same
    )
