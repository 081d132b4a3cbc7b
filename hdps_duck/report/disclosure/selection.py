"""Which candidates' scores may not be shown, and for which of them not even whether they were selected."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.counts import close_to_a_larger, small_part
from hdps_duck.report.disclosure.populations import SAMPLE, flagged, lookup
from hdps_duck.study.analysis import Analysis


def assess_selection(
    ranking: pd.DataFrame, cells: pd.DataFrame, populations: pd.DataFrame, settings: Analysis, limit: int
) -> pd.DataFrame:
    """For each row of `covariates`, whose crude flags of `assess_cells` are `cells`, these flags.

    hidden: its score rests on a small count.
    telling: so does its place in the ranking, and its being selected would bound that count.
    withheld: whether it was selected may not be shown.
    """
    few_patients = (cells["few_target"] | cells["few_comparator"]).to_numpy()
    hidden = few_patients | _few_events(ranking, populations, limit)
    telling = few_patients if settings.ranking == "exposure" else hidden
    selected = ranking["selected"].to_numpy(bool)
    kept = ranking["in_model"].to_numpy(bool) if "in_model" in ranking else selected
    dropped = ranking["instrument_like"].eq(True).to_numpy() & settings.drop_instruments
    withheld = np.zeros(len(ranking), bool)
    for rows in ranking.groupby(SAMPLE, sort=False).indices.values():
        if not selected[rows].all() or 0 < kept[rows].sum() < len(rows):
            rivals = rows[telling[rows] | ~dropped[rows]]
            withheld[rivals] = _with_cover(selected[rivals], telling[rivals], limit)
    return pd.DataFrame({"hidden": hidden, "telling": telling, "withheld": withheld}, ranking.index)


def _with_cover(selected: Bools, telling: Bools, limit: int) -> Bools:
    """The number selected is known, so the others would tell how many of the telling ones were.

    So the last few places are withheld too, which leaves that number anywhere in a range of `limit` or more.
    """
    count = telling.sum()
    last = max((count + 1) // limit - 1, 0) * limit
    fewest = min(selected[telling].sum() // limit * limit, last)
    most = count if fewest == last else fewest + limit - 1
    place, places = np.cumsum(~telling), selected.sum()
    return telling | ((place > places - most) & (place <= places - fewest))


def _few_events(ranking: pd.DataFrame, populations: pd.DataFrame, limit: int) -> Bools:
    """Whether the 2x2 table with the outcome has a small cell, alone or against another level's."""
    events, patients = ranking["events"].astype(float), ranking["patients"].astype(float)
    everyone = lookup(ranking, populations, ["n_target", "n_comparator"]).sum(axis=1).to_numpy()
    # A blind run and a continuous outcome state no total of events, but each uncorrected rr_cd implies it.
    implied = events + events / patients * (everyone - patients) / ranking["rr_cd"].astype(float)
    implied = implied.where((events > 0) & (events < patients)).groupby([ranking[key] for key in SAMPLE])
    total = implied.transform("median").round().to_numpy()
    few = flagged(ranking, populations, "sparse") | events.isna().to_numpy()
    for count, whole in ((events, total), (patients - events, everyone - total)):
        few |= small_part(count, whole, limit)
        few |= close_to_a_larger(count, ranking[[*SAMPLE, "source", "code"]], limit)
    return few
