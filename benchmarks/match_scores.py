"""Our side of the matching case: a process that matches the scores of a CSV file, as r/matching.R does."""

import sys

import pandas as pd

from hdps_duck.methods.method import adjust
from hdps_duck.study.analysis import Analysis

if __name__ == "__main__":
    scores = pd.read_csv(sys.argv[1])
    adjust(scores["score"].to_numpy(), scores["treated"].to_numpy() == 1, Analysis(adjustment="matching"))
