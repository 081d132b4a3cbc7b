import json

import pandas as pd

from hdps_duck.report.blocks import Figure
from hdps_duck.report.embedding import EmbeddedFigures


def test_a_run_of_one_value_is_stored_as_a_pair():
    embedded = EmbeddedFigures()
    embedded.add(Figure("", "", {}, pd.DataFrame({"x": [0.5, None, None, None, 2, 2]})))
    assert embedded.data()["columns"] == [[0.5, [None, 3], 2, 2]]


def test_what_figures_share_is_stored_once_and_numbers_stay_apart_from_flags():
    embedded = EmbeddedFigures()
    numbers = [
        embedded.add(Figure("", "", {"mark": "point"}, pd.DataFrame({"name": ["age", None, "age"], "x": x})))
        for x in ([1, 0, 1], [True, False, True], [1, 0, 1])
    ]
    assert numbers == [0, 1, 0]
    assert json.dumps(embedded.data() | {"config": None}) == json.dumps(
        {
            "config": None,
            "specs": [{"mark": "point"}],
            "layouts": [["name", "x"]],
            "texts": ["age", None],
            "columns": [{"texts": [0, 1, 0]}, [1, 0, 1], [True, False, True]],
            "figures": [[0, 0, 0, 1], [0, 0, 0, 2]],
        }
    )
