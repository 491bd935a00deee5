"""Through a real Mosquitto."""

import json
import random
import subprocess

from tailroom.protocol import invites
from tailroom.relay.http import certificate
from tests.support.homes import append, arrives, content, free_port, said, until
from tests.support.networks import Gate, dead_url, host_behind, route_of
from tests.support.peers import mosquitto, program, running
from tests.support.relays import RelayProcess


class Mangler(Gate):
    """Before a broker: drops, repeats and reorders the messages that it delivers."""

    share = 0.0
    mangled = 0

    def pieces(self, source, is_client):
        rng, reader, late = random.Random(7), source.makefile("rb"), []
        while packet := reader.read(2):
            while packet[-1] & 0x80:
                packet += reader.read(1)
            packet += reader.read(sum((b & 0x7F) << 7 * n for n, b in enumerate(packet[1:])))
            if is_client or packet[0] >> 4 != 3 or rng.random() >= self.share:
                yield packet + b"".join(late)
                late = []
            else:
                self.mangled += 1
                now, later = rng.choice([(0, 0), (2, 0), (0, 1)])
                late += [packet] * later
                yield packet * now


def test_a_broker_that_mangles_and_restarts_loses_nothing_and_learns_nothing(machines):
    a, b, port = machines("a"), machines("b"), free_port()
    sent = {"human": [], "bob": []}

    def talk(count):
        for _ in range(count):
            for path, name in ((file, "human"), (mirror, "bob")):
                sent[name].append(f"[10:00 {name}] confidential {len(sent[name])} {'x' * 3000}")
                append(path, sent[name][-1] + "\n")

    def has_arrived():
        arrives(mirror, sent["human"][-1])
        arrives(file, sent["bob"][-1])

    with Mangler(port) as broker:
        with mosquitto(machines.folder, port):
            url = f"mqtt://127.0.0.1:{broker.port}"
            file = a.host("chat.md", "--advertise", dead_url(), "--mqtt", url)
            broker.share = 0.25
            invite = a.invite("chat", "bob")
            mirror = b.join(invite)
            for _ in range(4):
                talk(30)
                has_arrived()
            assert broker.mangled > 5
            broker.share = 0
            talk(30)
        until(lambda: not b.status(mirror)["connected"], "the loss to show")
        until(lambda: url in a.status(file)["failed"].get("mqtt", ""), "the host to show it")
        talk(30)
        assert b.status(mirror)["pending"] >= 30
        with mosquitto(machines.folder, port):
            has_arrived()
            a.kill()
            until(lambda: not b.status(mirror)["connected"], "the relay's death to show")
    for path in (file, mirror):
        for name, lines in sent.items():
            assert [line for line in said(path) if line.startswith(f"[10:00 {name}]")] == lines
    [record] = b.home.glob("files/*/room.json")
    ticket, token = invites.decode(invite), json.loads(content(record))["seats"]["bob"]
    for secret in ("confidential", ticket.secret, ticket.room, token.partition(".")[2]):
        assert secret.encode() not in broker.recorded


def test_the_room_goes_down_the_routes_and_up_again(machines):
    a, b, shared = machines("a"), machines("b"), machines.folder / "shared"
    shared.mkdir()
    with mosquitto(machines.folder) as port, Gate(port) as broker, Gate() as gate:
        file = host_behind(gate, a, "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--folder", shared)
        mirror = b.join(a.invite("chat", "bob"), "--folder", shared)
        steps = [
            (gate.shut, "mqtt", {"direct"}),
            (broker.shut, "folder", {"direct", "mqtt"}),
            (broker.open, "mqtt", {"direct"}),
            (gate.open, "direct", set()),
        ]
        for n, (change, route, failed) in enumerate(steps):
            change()
            append(file, f"[10:00 human] step {n}\nbare\n")
            arrives(mirror, f"step {n}\nbare\n")
            append(mirror, f"[10:00 bob] reply {n}\n")
            arrives(file, f"reply {n}")
            route_of(b, mirror, route)
            until(lambda failed=failed: b.status(mirror)["failed"].keys() == failed, route)
        b.settled(mirror)
    assert said(file) == said(mirror) and len(said(file)) == 12


def test_tls_a_password_and_the_plain_topic_on_a_relay_without_a_pin(machines):
    folder, identity = machines.folder, certificate.ensure(str(machines.folder))
    a, b, server = (machines(name, SSL_CERT_FILE=identity) for name in ("a", "b", "server"))
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", folder / "users", "ann", "p@ss"], check=True
    )
    settings = f"password_file {folder}/users\ncertfile {identity}\nkeyfile {identity}\nuser root"
    password = {"TAILROOM_MQTT_PASSWORD": "p@ss"}
    with mosquitto(folder, settings=settings) as port:
        url = f"mqtts://ann@localhost:{port}"
        error = b.fails("host", "own.md", "--listen", "127.0.0.1:0", "--mqtt", url)
        assert "refused the login" in error and "TAILROOM_MQTT_PASSWORD" in error
        b.run("host", "own.md", "--listen", "127.0.0.1:0", "--mqtt", url, env=password)
        for flags, login in (([], "ann@"), (["--with-mqtt-password"], "ann:p%40ss@")):
            assert login in invites.decode(b.invite("own", "cy", *flags)).address.mqtt
        relay = RelayProcess(
            server, "--plain", "--advertise", dead_url(), "--mqtt", url, env=password
        )
        file = folder / "a" / "chat.md"
        a.run("host", file, "--relay", relay.key, env=password)
        invite = a.invite("chat", "bob")
        assert invites.decode(invite).address.mqtt.startswith(url)
        assert "refused the login" in b.fails("join", invite)
        mirror = b.json("join", invite, env=password)["file"]
        assert "p%40ss" not in b.run("status", "--json").stdout + b.log + relay.log

        follow = [
            program("mosquitto_sub"),
            "-h",
            "localhost",
            "-p",
            port,
            "-u",
            "ann",
            "-P",
            "p@ss",
            "-v",
        ]
        with running(*follow, "--cafile", identity, "-t", "tailroom/plain/#", log=folder / "heard"):
            append(mirror, "[10:00 bob] private\n")
            arrives(file, "private")
            assert "only the room's host" in b.fails("topic", "chat")
            topic = a.json("topic", "chat")["topic"]
            relay.stop()
            relay.start()
            append(mirror, "[10:01 bob] public\n")
            arrives(folder / "heard", f"{topic} [10:01 bob] public\n")
            append(mirror, "[10:01 bob] the plan:\n")
            arrives(folder / "heard", "the plan:")
            append(mirror, "  1. test\n")
            arrives(folder / "heard", " bob] ⟨continued⟩\n  1. test\n")
            a.run("topic", "chat", "--off")
            append(mirror, "[10:02 bob] private again\n")
            arrives(file, "private again")
            a.run("topic", "chat")
            append(mirror, "[10:03 bob] public again\n")
            arrives(folder / "heard", "public again")
    assert b"private" not in content(folder / "heard")
