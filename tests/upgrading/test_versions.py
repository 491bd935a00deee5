"""Today's code and the first release, which speak different versions of the protocol."""

import contextlib
import sys

import pytest

from tailroom.relay.http import certificate
from tests.support.homes import append, arrives, content, free_port, until
from tests.support.networks import Gate, dead_url, nginx, on_folder
from tests.support.peers import mosquitto
from tests.support.relays import RelayProcess

UPGRADE = {"guest": "upgrade tailroom on this machine", "host": "upgrade tailroom on the relay's"}


@contextlib.contextmanager
def websocket(machines, a, b):
    yield a.host()


@contextlib.contextmanager
def polling(machines, a, b):
    identity, port = certificate.ensure(str(a.home / "relay")), free_port()
    listen = f"127.0.0.1:{free_port()}"
    file = a.host("chat.md", "--listen", listen, "--advertise", f"https://127.0.0.1:{port}")
    with nginx(machines.folder, port, f"https://{listen}", identity):
        yield file


@contextlib.contextmanager
def mqtt(machines, a, b):
    with mosquitto(machines.folder) as port:
        yield a.host("chat.md", "--advertise", dead_url(), "--mqtt", f"mqtt://127.0.0.1:{port}")


def upgrade(home):
    home.upgrade()
    home.run("up")


def told(home, file, text):
    def status():
        found = home.status(file)
        return text in f"{found['problem']} {found.get('failed')}" and found

    return until(status, lambda: home.status(file))


@pytest.mark.parametrize("behind", ["guest", "host"])
@pytest.mark.parametrize("route", [websocket, polling, mqtt])
def test_the_guest_is_told_who_must_upgrade_and_nothing_is_lost(machines, released, route, behind):
    a, b = machines("a", bin=released), machines("b", bin=released)
    (a.home / "relay").mkdir(parents=True)
    with route(machines, a, b) as file_a:
        file_b, unused = b.join(a.invite("chat", "bob")), a.invite("chat", "cat")
        assert (b.status(file_b)["transport"] == "polling") == (route is polling)
        first, second = (a, b) if behind == "guest" else (b, a)
        upgrade(first)
        told(b, file_b, UPGRADE[behind])
        append(file_a, "[10:00 human] from the host\n")
        b.run("say", file_b, "from the guest", "--as", "bob")
        assert UPGRADE[behind] in b.fails("join", unused)
        assert told(b, file_b, UPGRADE[behind])["pending"] == 1
        assert b.corrwait(file_b, "--as", "bob", "--timeout", 0.1)["reason"] == "TIMEOUT"
        assert b"guest" not in content(file_a) and b"host" not in content(file_b)

        upgrade(second)
        arrives(file_a, "from the guest")
        arrives(file_b, "from the host")
        assert b.join(unused) == file_b


@pytest.mark.parametrize("behind", ["guest", "host"])
def test_so_is_a_host_on_a_standalone_relay(machines, released, behind):
    a, server = machines("a", bin=released), machines("server", bin=released)
    relay = RelayProcess(server)
    file = relay.host(a)

    def upgrade_relay():
        relay.stop()
        server.upgrade()
        relay.start()
        if sys.version_info < (3, 11, 3) and a.bin == released:
            # On such a Python the first release does not dial again.
            a.run("down"), a.run("up")

    steps = [upgrade_relay, lambda: upgrade(a)][:: 1 if behind == "guest" else -1]
    steps[0]()
    append(file, "[10:00 human] queued\n")
    assert told(a, file, UPGRADE[behind])["pending"] == 1
    assert UPGRADE[behind] in a.fails("host", "other.md", "--relay", relay.key)
    assert UPGRADE[behind] in a.fails("invite", file, "bob")
    steps[1]()
    a.settled(file)
    assert [room["lines"] for room in relay.admin("rooms")["rooms"]] == [1]


def test_a_shared_folder_holds_lines_back_from_the_machine_that_is_behind(machines, released):
    a, b = machines("a", bin=released), machines("b", bin=released)
    (shared := machines.folder / "shared").mkdir()
    with Gate() as gate:
        file_a, file_b = on_folder(gate, a, b, shared)
        upgrade(a)
        append(file_a, "[10:00 human] from the host\n")
        append(file_b, "[10:00 bob] from the guest\n")
        until(lambda: len([each for each in shared.glob("*/*.spool") if content(each)]) == 2)
        told(a, file_a, "upgrade tailroom on bob's machine")
        arrives(file_a, "from the guest")
        assert b.status(file_b)["pending"] == 1 and b"host" not in content(file_b)
        upgrade(b)
        arrives(file_b, "from the host")
        append(file_b, "[10:01 bob] once more\n")
        arrives(file_a, "once more")
        assert content(file_a).count(b"from the guest") == 1
