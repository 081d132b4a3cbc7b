"""Ranking 2x2 tables that were counted in memory, with the warehouse's own SQL models."""

import os
import threading
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.arrays import Floats
from hdps_duck.study.resources import Resources
from hdps_duck.study.selection import SelectionSettings
from hdps_duck.warehouse import project, ranking
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.runner import with_models

_MARGINS = ("patients", "exposed", "events")
_local = threading.local()


def rank_cells(
    covariates: pd.DataFrame, cells: Floats, margins: Floats, settings: SelectionSettings
) -> pd.DataFrame:
    """Rank covariates that are in byte order, from patients, exposed and events as (p, 3) and (3,)."""
    kept = np.flatnonzero((cells[:, 0] > 0) & (cells[:, 0] < margins[0]))
    counts = np.rint(np.hstack([cells[kept], np.tile(margins, (len(kept), 1))])).astype(np.int64)
    columns = dict(zip([*_MARGINS, *(f"all_{name}" for name in _MARGINS)], counts.T, strict=True))
    # A covariate's position stands in for its code, and alone breaks ties.
    constant = np.zeros(len(kept), np.int8)
    table = pa.table(
        columns | {"code_key": kept} | dict.fromkeys(("sample_key", "level", "min_count"), constant)
    )
    engine = _engine()
    with engine.lend("hdps_cells", table):
        ranks = engine.fetch("hdps_ranks", _sql(*ranking.score_settings(settings).items()))
    order = np.argsort(ranks["rank"].to_numpy())
    scores = {name: ranks[name].to_numpy()[order] for name in ranks.column_names}
    described = {name: column.array.take(scores["code_key"]) for name, column in covariates.items()}
    return pd.DataFrame(scores | described, copy=False)


def _engine() -> DuckDB:
    """One small database for each thread of each process."""
    engines = vars(_local)
    name = str(os.getpid())
    if name not in engines:
        engines[name] = DuckDB(Resources(threads=1))
    return engines[name]


@cache
def _sql(*analysis: tuple[str, object]) -> str:
    query = project.files("queries")["scores"]
    return with_models(query, ranking.SCORE_MODELS, {"analysis": dict(analysis)}, _engine()).sql
