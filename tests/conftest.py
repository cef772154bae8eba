import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of outside data: PyDial's domains and measurements, and the corpora."""
    folder = Path(os.environ.get("MOGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        missing = pytest.fail if os.environ.get("MOGP_REQUIRE_DATA") else pytest.skip
        missing(f"needs outside data; set MOGP_DATA (nothing at {folder})")
    return folder
