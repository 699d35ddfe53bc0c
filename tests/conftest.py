import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which the project doesn't ship."""
    if "CANOPY_TEST_DATA" not in os.environ:
        pytest.skip("CANOPY_TEST_DATA is not set")
    return Path(os.environ["CANOPY_TEST_DATA"])


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
