"""The stored results of the study, and the tables of docs/defaults.md that are made from them."""

from pathlib import Path

import numpy as np
import pandas as pd

from hdps_duck.study.run_settings import Limits
from hdps_duck.study.study import PRIMARY
from validation.defaults.cases import CASES, SIZES
from validation.page import markdown, with_sections

PAGE = Path(__file__).parents[2] / "docs" / "defaults.md"
RESULTS = Path(__file__).parents[1] / "results" / "defaults.csv"
SOUND, BIASED = 0.05, 0.1  # the most bias of a sound analysis, and the least of a biased one
SIZE_HEADINGS = [f"{size:,}" for size in SIZES]


def summarise(replicates: pd.DataFrame) -> pd.DataFrame:
    """A row for each case, size and analysis. `bias` leaves out what the hidden confounder causes."""
    rows = replicates.assign(
        square=replicates["error"] ** 2,
        own=replicates["error"] - replicates["hidden"],
        failed=replicates["balance"] == "fail",
        failed_largest=replicates["largest_smd"] > Limits().max_smd,
    )
    table = rows.groupby(["case", "size", "analysis"], sort=False).agg(
        replicates=("error", "size"),
        estimates=("error", "count"),
        k=("k", "median"),
        rmse=("square", "mean"),
        bias=("own", "mean"),
        bias_error=("own", "sem"),
        risk_imbalance=("recorded", "mean"),
        failed=("failed", "sum"),
        failed_largest=("failed_largest", "sum"),
    )
    return table.assign(rmse=np.sqrt(table["rmse"])).reset_index()


def store(replicates: pd.DataFrame) -> None:
    summarise(replicates).to_csv(RESULTS, index=False, float_format="%.4g", lineterminator="\n")


def rewrite() -> None:
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def with_tables(text: str) -> str:
    results = pd.read_csv(RESULTS)
    is_sound = (results["bias"].abs() < SOUND) | (results["case"] == "randomised")
    is_biased = results["bias"].abs() > BIASED
    tables = {"k": _k_table(results), "sound": _sound_table(results, is_sound)}
    return with_sections(text, tables | {"biased": _biased_table(results[is_biased & ~is_sound])})


def _k_table(results: pd.DataFrame) -> str:
    rows = []
    for (name, size), own in results.groupby(["case", "size"], sort=False):
        fixed = own[own["analysis"].str.startswith("k = ")]
        if len(fixed) > 1:
            auto, best = own[own["analysis"] == PRIMARY].iloc[0], fixed.loc[fixed["rmse"].idxmin()]
            figures = [f"{auto['k']:.0f}", f"{auto['rmse']:.3f}", f"{best['k']:.0f}", f"{best['rmse']:.3f}"]
            loss, given = auto["rmse"] / best["rmse"] - 1, f"{auto['estimates']} of {auto['replicates']}"
            rows.append([CASES[name].title, f"{size:,}", given, *figures, f"{loss:+z.0%}"])
    return markdown(["Case", "Smaller arm", "Estimates", "`k: auto`", "RMSE", "Best k", "RMSE", "Loss"], rows)


def _sound_table(results: pd.DataFrame, is_sound: pd.Series) -> str:
    sound, randomised = results[is_sound], results[results["case"] == "randomised"]
    rows = [
        ["Every sound analysis", *_shares(sound)],
        ["Default hdPS, sound or not", *_shares(results[results["analysis"] == PRIMARY])],
        ["Randomised, default hdPS", *_shares(randomised[randomised["analysis"] == PRIMARY])],
        ["Randomised, crude", *_shares(randomised[randomised["analysis"] == "crude"])],
        ["Every sound analysis, under `balance_rule: largest`", *_shares(sound, "failed_largest")],
    ]
    return markdown(["Failed, by the size of the smaller arm", *SIZE_HEADINGS], rows)


def _biased_table(biased: pd.DataFrame) -> str:
    kinds = {
        "Predefined covariates only": biased["analysis"] == "k = 0",
        "Too small a k": biased["analysis"].str.startswith("k = ") & (biased["k"] > 0) & (biased["bias"] > 0),
        "Weights truncated at the 70th percentile": biased["analysis"] == "truncated",
        "A line for a curved confounder": biased["analysis"] == "linear",
    }
    rows = [[title, *_shares(biased[is_kind])] for title, is_kind in kinds.items()]
    return markdown(
        ["Failed, by the size of the smaller arm", *SIZE_HEADINGS],
        [*rows, ["Every biased analysis", *_shares(biased)]],
    )


def _shares(results: pd.DataFrame, column: str = "failed") -> list[str]:
    """At each size, the share of analyses that failed and their number."""
    sums = results.groupby("size")[[column, "replicates"]].sum().reindex(SIZES, fill_value=0)
    return [f"{failed / count:.1%} of {count:,}" if count else "" for failed, count in sums.to_numpy()]
