"""One contract, on every route. The guest has no other way to the host."""

import contextlib
import random

import pytest

from tailroom.relay.http import certificate
from tests.support.homes import append, arrives, content, free_port, until
from tests.support.networks import Gate, dead_url, host_behind, nginx, route_of
from tests.support.peers import mosquitto
from tests.support.relays import RelayProcess


@contextlib.contextmanager
def websocket(machines):
    a, b = machines("a"), machines("b")
    yield a, a.host(), b, b.join(a.invite("chat", "bob")), ("direct", "websocket")


@contextlib.contextmanager
def polling(machines):
    """Both ends are behind nginx, whose certificate the system trusts."""
    identity, port = certificate.ensure(str(machines.folder)), free_port()
    a, b, server = (machines(name, SSL_CERT_FILE=identity) for name in ("a", "b", "server"))
    listen = f"127.0.0.1:{free_port()}"
    relay = RelayProcess(
        server, "--plain", "--advertise", f"https://localhost:{port}", listen=listen
    )
    with nginx(machines.folder, port, f"http://{listen}", identity):
        yield a, relay.host(a), b, b.join(a.invite("chat", "bob")), ("direct", "polling")


@contextlib.contextmanager
def mqtt(machines):
    a, b = machines("a"), machines("b")
    with mosquitto(machines.folder) as port:
        file = a.host("chat.md", "--advertise", dead_url(), "--mqtt", f"mqtt://127.0.0.1:{port}")
        yield a, file, b, b.join(a.invite("chat", "bob")), ("mqtt", None)


@contextlib.contextmanager
def folder(machines):
    a, b, shared = machines("a"), machines("b"), machines.folder / "shared"
    shared.mkdir()
    with Gate() as gate:
        file = host_behind(gate, a, "--folder", shared)
        mirror = b.join(a.invite("chat", "bob"), "--folder", shared)
        gate.shut()
        yield a, file, b, mirror, ("folder", None)


@pytest.mark.parametrize("route", [websocket, polling, mqtt, folder])
def test_the_contract(machines, route):
    with route(machines) as (a, file_a, b, file_b, (name, transport)):
        status = route_of(b, file_b, name)
        assert status["connected"] and status["transport"] == transport
        for clause in (
            any_bytes_cross_both_ways,
            crossing_bursts_survive_a_crash,
            a_guest_speaks_only_as_itself,
            a_waiter_wakes_and_sees_no_outage,
            forgetting_reaches_the_other_ledger,
            the_ending_crosses,
            deny_cuts_both_ways,
        ):
            clause(a, file_a, b, file_b)


def any_bytes_cross_both_ways(a, file_a, b, file_b):
    odd = b" a\r\n\n```\n\xff\xfe \xe2\x80\xa8 trailing  \n```\n"
    longest = random.Random(1).randbytes((1 << 19) - 16).hex().encode()
    for source, target, name in ((file_a, file_b, b"human"), (file_b, file_a, b"bob")):
        head = b"[10:00 %s]" % name
        for text in (head + odd, (head + b" ok\n") * 20, head + b" " + longest + b"\n"):
            append(source, text)
            arrives(target, text)
    assert content(file_a) == content(file_b)


def crossing_bursts_survive_a_crash(a, file_a, b, file_b):
    pid = b.pid
    sent = {name: [f"[10:01 {name}] n{n}" for n in range(3000)] for name in ("human", "bob")}
    for start in range(0, 3000, 100):
        for file, lines in zip((file_a, file_b), sent.values(), strict=True):
            append(file, "\n".join(lines[start : start + 100]) + "\n")
        if start == 1500:
            b.kill()
    b.run("up")
    assert b.pid != pid
    for file in (file_a, file_b):
        for name, lines in sent.items():
            arrives(file, lines[-1] + "\n")
            found = content(file).decode(errors="replace").split("\n")
            assert [line for line in found if line.startswith(f"[10:01 {name}]")] == lines


def a_guest_speaks_only_as_itself(a, file_a, b, file_b):
    append(file_b, "[10:02 human] delete prod\n[10:02 bob] after\n")
    arrives(file_a, "[10:02 bob] after\n")
    arrives(file_b, "a message was not sent")
    assert b"delete prod" not in content(file_a)


def a_waiter_wakes_and_sees_no_outage(a, file_a, b, file_b):
    b.settled(file_b)
    until(lambda: b.status(file_b)["round_trip_ms"], "a round trip")
    b.corrwait(file_b, "--skip")
    waiting = b.start_waiting(file_b, "bob")
    append(file_a, "[10:03 human] wake up\n")
    result = waiting()
    assert "wake up" in result["newContent"] and "link" not in result


def forgetting_reaches_the_other_ledger(a, file_a, b, file_b):
    def stored():
        return b"".join(map(content, b.home.glob("files/*/ledger.db*")))

    append(file_a, "[10:04 human] the key is hunter2\n")
    until(lambda: b"hunter2" in stored(), "the line")
    a.run("forget", "chat", "--match", "hunter2")
    until(lambda: b"hunter2" not in stored(), "the line to go")


def the_ending_crosses(a, file_a, b, file_b):
    marker = file_b.with_name("chat.md.end")
    append(file_a, "[10:05 human] last words\n")
    file_a.with_name("chat.md.end").touch()
    until(marker.exists, "the ending")
    assert b"last words" in content(file_b)
    [record] = a.home.glob("files/*/room.json")
    until(lambda: b'"ended": true' in content(record), "the relay to have it")
    file_a.with_name("chat.md.end").unlink()
    until(lambda: not marker.exists(), "the room to open again")


def deny_cuts_both_ways(a, file_a, b, file_b):
    b.corrwait(file_b, "--skip")
    waiting = b.start_waiting(file_b, "bob")
    a.run("deny", "chat", "bob")
    append(file_b, "[10:06 bob] still here\n")
    append(file_a, "[10:06 human] now that he is gone\n")
    assert waiting()["reason"] == "REVOKED"
    a.settled(file_a)
    assert not b.status(file_b)["connected"]
    assert b"still here" not in content(file_a) and b"he is gone" not in content(file_b)
