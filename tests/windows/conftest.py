import pytest

from tests.support.wine import MixedMachines, Wine


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    with Wine(tmp_path_factory.mktemp("wine")) as made:
        yield made


@pytest.fixture
def mixed(tmp_path, wine):
    with MixedMachines(tmp_path, wine) as made:
        yield made
    for home in made.homes:
        assert "Traceback" not in home.log, home.log
