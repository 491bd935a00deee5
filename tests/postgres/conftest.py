import pytest

from tests.postgres.cluster import cluster


@pytest.fixture(scope="session")
def postgres():
    with cluster() as made:
        yield made
