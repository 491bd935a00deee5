import pytest

from tests.postgres.cluster import cluster
from tests.support.relays import RelayProcess


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.outside)])
def relay(request, machines):
    if request.param == "sqlite":
        yield RelayProcess(machines("relay"))
        return
    with cluster() as postgres:
        started = RelayProcess(machines("relay", TAILROOM_DATABASE=postgres.new_database()))
        yield started
        started.stop()
