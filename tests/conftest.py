import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def need():
    """`need(found, what)` skips a test whose data or peer is missing, but fails it in CI."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def shared(need):
    """The folder of real datasets and trained weights, which is no part of this project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    need(folder.is_dir(), "../shared/data")
    return folder
