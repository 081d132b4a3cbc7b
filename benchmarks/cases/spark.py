"""Selection in a local Spark, from the start of its JVM, on the Parquet files."""

import os
from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.warehouses import selection, study_in
from tests.engines.servers import SPARK_ENVIRONMENT


def run(bench: Bench) -> Iterator[Figure]:
    os.environ |= SPARK_ENVIRONMENT
    yield from selection(bench, "Spark", study_in(bench, "spark", "spark://local", schema=None))
