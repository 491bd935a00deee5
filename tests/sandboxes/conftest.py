import pytest

from tests.support.sandboxes import machines_apart


@pytest.fixture
def machines():
    with machines_apart() as machine:
        yield machine
        for home in machine.homes:
            assert "Traceback" not in home.log, home.log
