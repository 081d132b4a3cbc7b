"""Run the study of `k: auto` and the balance check, store its results, and rewrite docs/defaults.md."""

import argparse
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from hdps_duck.simulation.plasmode.replicates import Checkpoint, quiet
from validation.defaults import page
from validation.defaults.cases import CASES, SIZES, Population
from validation.defaults.replicates import replicate_rows

CHECKPOINTS = Path("out/validation/defaults")
SEED = 21  # both rules were chosen on the population of seed 11


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.defaults", description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED, help="of the population and the replicates")
    seed, started = parser.parse_args().seed, time.process_time()
    folder = CHECKPOINTS / str(seed)
    with threadpool_limits(1), quiet():
        replicates = pd.DataFrame(_rows(seed, folder))
    replicates.to_csv(folder.with_suffix(".csv"), index=False)
    page.store(replicates)
    page.rewrite()
    shutil.rmtree(folder)  # so that the next run tests the code as it is then
    print(f"The study took {(time.process_time() - started) / 60:.1f} CPU minutes.")


def _rows(seed: int, folder: Path) -> Iterator[dict[str, Any]]:
    population = Population(seed)
    for name, case in CASES.items():
        for size, replicates in zip(SIZES, case.replicates, strict=True):
            checkpoint, truth = Checkpoint(folder / f"{name}-{size}"), population.truth(name, size)
            for number in range(1, replicates + 1):
                if (rows := checkpoint.load(number)) is None:
                    rows = list(replicate_rows(case, truth, population.study, size, [seed, size, number]))
                    checkpoint.save(number, rows)
                yield from ({"case": name, "size": size, "replicate": number} | row for row in rows)
            print(f"{case.title}: {replicates} replicates of {size:,}", flush=True)


if __name__ == "__main__":
    main()
