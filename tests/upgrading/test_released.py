"""What the first release stored opens, whole, with today's code."""

import psutil

from tests.support.homes import BIN


def test_a_home_runs_the_release_until_it_is_upgraded(machines, released):
    def installation():
        return psutil.Process(home.pid).cmdline()[0].rpartition("/")[0]

    home = machines("a", bin=released)
    home.host()
    assert installation() == str(released)
    home.run("down")
    home.upgrade()
    home.run("up")
    assert installation() == str(BIN)
