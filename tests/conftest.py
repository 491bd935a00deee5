import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres.cluster import cluster
from tests.support import released as release
from tests.support.homes import Machines

pytest_plugins = ["tests.support.outside", "tests.windows.portability"]

# The tests start thousands of commands, which would each compile their source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

if sys.platform == "darwin":
    # Its own temporary folder is too long a path for a Unix socket.
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/tmp")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Code that runs inside a test must never touch the user's real home."""
    monkeypatch.setenv("TAILROOM_HOME", str(tmp_path / "own-home"))


@pytest.fixture
def machines(tmp_path):
    with Machines(tmp_path) as made:
        yield made
    for home in made.homes:
        assert "Traceback" not in home.log, home.log


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The first release's commands, for `machines(name, bin=released)`."""
    return release.build(tmp_path_factory)


@pytest.fixture(scope="session")
def postgres():
    with cluster() as made:
        yield made


@pytest.fixture
def local(machines):
    return machines("local")


@pytest.fixture
def pair(machines):
    return machines.pair()
