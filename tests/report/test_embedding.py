import json

import pandas as pd

from hdps_duck.report.blocks import Figure
from hdps_duck.report.page import EmbeddedFigures


def test_what_figures_share_is_stored_once_and_numbers_stay_apart_from_flags():
    embedded, chart = EmbeddedFigures(), {"mark": "point"}
    for x in ([1, 0, 1], [True, False, True]):
        embedded.add(Figure("", "", chart, pd.DataFrame({"name": ["age", None, "age"], "x": x})))
    assert json.dumps(embedded.data()) == json.dumps(
        {
            "specs": [chart],
            "texts": ["age", None],
            "columns": [{"texts": [0, 1, 0]}, [1, 0, 1], [True, False, True]],
            "figures": [
                {"spec": 0, "columns": {"name": 0, "x": 1}},
                {"spec": 0, "columns": {"name": 0, "x": 2}},
            ],
        }
    )
