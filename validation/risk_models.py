"""Whether the published pattern of the 14 risk models appears over repeated seeds of `demo drs`.

usage: python -m validation.risk_models [SEEDS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import hdps_duck
from hdps_duck.simulation.demos import DABIGATRAN_STUDY, read_truth, write_new_drug


def one_seed(seed: int) -> pd.DataFrame:
    with TemporaryDirectory() as scratch:
        study = hdps_duck.load_study(write_new_drug(Path(scratch), sum(DABIGATRAN_STUDY), seed))
        models = hdps_duck.run(study.model_copy(update={"sensitivity": {}}), report=False).risk_models
        truth = read_truth(Path(scratch), "ate")["dabigatran", "bleed", "odds_ratio"]
    crude = pd.DataFrame({"model": ["crude"], "odds_ratio": models["crude_odds_ratio"][:1]})
    return pd.concat([crude, models]).assign(bias=lambda rows: np.log(rows["odds_ratio"] / truth))


def main(seeds: int) -> None:
    rows = pd.concat([one_seed(seed) for seed in range(1, seeds + 1)]).groupby("model", sort=False)
    print("| Model | Apparent C | Cross-validated C | Concurrent C | Bias of the log OR (MC error) |")
    print("|---|---|---|---|---|")
    for model, runs in rows:
        cells = [f"{runs[name].mean():.2f}" for name in ("c_apparent", "c_cross_validated", "c_comparator")]
        bias = f"{runs['bias'].mean():.3f} ({runs['bias'].sem():.3f})"
        print("|", " | ".join([model, *cells, bias]).replace("nan", ""), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
