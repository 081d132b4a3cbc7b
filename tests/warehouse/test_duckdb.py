"""What the DuckDB engine promises to the rest of a run."""

from contextlib import closing

import numpy as np

from hdps_duck.warehouse.engines.duckdb import DuckDB
from tests.models.inline import study_of


def test_a_long_query_keeps_its_order_with_several_threads():
    with closing(DuckDB(study_of(resources={"threads": 4}))) as engine:
        engine.create("shuffled", "select range as place from range(20000) order by hash(range)", view=False)
        sql = f"-- {'a long comment ' * 100}\nselect place, md5(place::text) from shuffled order by place"
        for _ in range(30):
            assert np.array_equal(engine.fetch("ordered", sql)["place"], np.arange(20_000))
