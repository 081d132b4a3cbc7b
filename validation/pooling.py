"""How often pooled intervals cover the truth, with rare events and with real heterogeneity.

Each site's profile is made as a run makes it, and leaves as an export would send it with small profiles
shared. `python -m validation.pooling` prints the table of docs/validation.md.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hdps_duck.disclosure.profiles import profiles as shared_profiles
from hdps_duck.disclosure.rounding import Masking
from hdps_duck.fit import Adjustment, Fit
from hdps_duck.methods.effects import estimate
from hdps_duck.methods.weighting import balancing_weights
from hdps_duck.network.meta_analysis import Likelihoods
from hdps_duck.numerics.profiles import Profile
from hdps_duck.pipeline.analysis import NO_COVARIATES
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.loading import load_study
from hdps_duck.tables import ANALYSIS, FittedSample
from hdps_duck.topics.profiles.tables import profile_table

STUDY = load_study(
    {
        "cohort": {"from": "unread", "comparator": "0"},
        "outcomes": {"y": {"event": "y", "time": "days"}},
        "report": {"share_small_profiles": True},
    }
)
PATIENTS = 3000


@dataclass(frozen=True)
class World:
    """`events` is about how many a site has. A confounded world is analysed with ATE weights."""

    sites: int
    events: float
    ratio: float
    tau: float = 0.0
    is_confounded: bool = False


WORLDS = [
    World(10, 3, 2.0),
    World(10, 3, 2.0, is_confounded=True),
    World(10, 3, 0.5, is_confounded=True),
    World(5, 30, 1.5, is_confounded=True),
    World(3, 150, 0.8, is_confounded=True),
    World(10, 4, 2.0, tau=0.4),
    World(10, 4, 1.0, tau=0.4, is_confounded=True),
    World(3, 150, 0.8, tau=0.25, is_confounded=True),
    World(3, 150, 0.8, tau=0.5),
    World(10, 60, 1.5, tau=0.5, is_confounded=True),
]


def site_profile(world: World, random: np.random.Generator) -> Profile:
    """The confounder doubles the risk. Events are so rare that the marginal ratio is the conditional."""
    frail = (random.random(PATIENTS) < 0.3) * world.is_confounded
    score = 1 / (1 + np.exp(1 - 1.5 * frail))
    treated = random.random(PATIENTS) < score
    hazard = np.exp(random.normal(np.log(world.ratio), world.tau) * treated) * (1 + frail)
    due = random.exponential(PATIENTS * hazard.mean() / world.events / hazard)
    end = random.uniform(0, 2, PATIENTS)
    outcome = Outcome("y", "survival", (due <= end) * 1.0, np.ceil(1000 * np.minimum(due, end)))
    adjustment = Adjustment(balancing_weights(score, treated, "ate", True)) if world.is_confounded else None
    effects = estimate(outcome, treated, adjustment, STUDY.analysis)
    fit = Fit("hdps" if adjustment else "crude", STUDY.analysis, NO_COVARIATES, None, adjustment, effects)
    sample = Sample("1", "0", pd.DataFrame(), pd.DataFrame(), treated, outcome, None)  # type: ignore[arg-type]
    exact = profile_table(FittedSample(sample, [fit], STUDY))
    exact = pd.DataFrame(exact).assign(target="1", comparator="0", outcome="y")
    shared = shared_profiles(exact, exact[ANALYSIS], Masking({}, STUDY))
    return Profile(*(shared[name].to_numpy() for name in Profile._fields))


def replicate(world: World, seed: int) -> list[dict[str, object]]:
    random = np.random.default_rng([seed, WORLDS.index(world)])
    evidence, truth = (
        Likelihoods([site_profile(world, random) for _ in range(world.sites)]),
        np.log(world.ratio),
    )
    everyone = range(world.sites)
    return [
        {
            "pooling": name,
            "error": found.estimate - truth,
            "covers": found.ci_lower <= truth <= found.ci_upper,
        }
        for name, found in {"fixed": evidence.fixed(everyone), "random": evidence.random(everyone)}.items()
        if found.status == "ok"
    ]


def performance(world: World, replicates: int, jobs: int = 1) -> pd.DataFrame:
    """For each pooling, the coverage, the median error of the log ratio, and how many had an estimate."""
    rows = Parallel(jobs)(delayed(replicate)(world, seed) for seed in range(replicates))
    by_pooling = pd.DataFrame([row for each in rows for row in each]).groupby("pooling")
    return by_pooling.agg(coverage=("covers", "mean"), error=("error", "median"), estimates=("error", "size"))


if __name__ == "__main__":
    for each in WORLDS:
        print(each, performance(each, int(sys.argv[1]) if sys.argv[1:] else 2000, -1).round(3), sep="\n")
