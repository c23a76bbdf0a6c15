import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real candidates and expected values."""
    if not os.environ.get("PULSAR_JAX_DATA"):
        pytest.skip("PULSAR_JAX_DATA does not point at the real data")
    return Path(os.environ["PULSAR_JAX_DATA"]).resolve()
