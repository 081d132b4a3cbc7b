"""1:1 matching of 400,000 patients beside MatchIt. Both processes read the same scores from a CSV file.

MatchIt before 4.6 is timed on 80,000 of the patients only, which understates its time.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure, faster

OURS = """
import sys
import pandas as pd
from hdps_duck.effects.adjust import adjust
from hdps_duck.study.analysis import Analysis

scores = pd.read_csv(sys.argv[1])
adjust(scores.score.to_numpy(), scores.treated.to_numpy() == 1, Analysis(adjustment="matching"))
"""


def run(bench: Bench) -> Iterator[Figure]:
    random = np.random.default_rng(bench.seed)
    logit = random.normal(-0.8, 0.8, bench.size(400_000))
    for name, values in {"distinct": logit, "tied": logit.round(1)}.items():
        score, path = 1 / (1 + np.exp(-values)), bench.scratch("matching") / f"{name}.csv"
        pd.DataFrame({"score": score, "treated": 1 * (random.random(len(score)) < score)}).to_csv(
            path, index=False
        )
        ours = bench.measure([sys.executable, "-c", OURS, path])
        peer = bench.measure(["Rscript", Path(__file__).with_suffix(".R"), path], repeats=1)
        case = f"1:1 matching of 400,000, {name} scores (MatchIt before 4.6: of 80,000)"
        yield faster(case, ours.seconds, peer.seconds, 2)
