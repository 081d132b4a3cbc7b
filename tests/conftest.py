import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of this repository."""
    if "HDPS_DUCK_DATA" not in os.environ:
        pytest.skip("HDPS_DUCK_DATA is not set")
    return Path(os.environ["HDPS_DUCK_DATA"])
