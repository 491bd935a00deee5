"""What crosses a slow link, and how often, counted on the link."""

import contextlib
import random
import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

from tailroom.bridge.transport import race
from tailroom.protocol import invites
from tailroom.relay.http import certificate
from tests.support.homes import append, arrives, content, free_port, until
from tests.support.networks import Gate, dead_url, host_behind, nginx
from tests.support.peers import mosquitto
from tests.support.slow_link import SlowLink


def noise(name, size):
    """One message, which no packing brings below three quarters."""
    rng = random.Random(name)
    lines = [b64encode(rng.randbytes(750)) for _ in range(size // 1000)]
    return b"[10:00 %s] %s\n" % (name.encode(), b"\n  ".join(lines))


@contextlib.contextmanager
def websocket(a, link):
    yield host_behind(link, a)


@contextlib.contextmanager
def polling(a, link):
    (a.home / "relay").mkdir(parents=True)
    identity, link.target = certificate.ensure(str(a.home / "relay")), free_port()
    listen = f"127.0.0.1:{free_port()}"
    with nginx(a.folder, link.target, f"https://{listen}", identity):
        yield a.host("chat.md", "--listen", listen, "--advertise", link.url)


@contextlib.contextmanager
def mqtt(a, link):
    with mosquitto(a.folder) as link.target:
        yield a.host(
            "chat.md", "--advertise", dead_url(), "--mqtt", f"mqtt://127.0.0.1:{link.port}"
        )


def test_a_link_that_carries_bytes_is_alive(machines):
    """Each write is on its way for longer than a silence may last, so all are made at once."""

    def carry(route, writer):
        a, b = (machines(f"{route.__name__}-{writer}-{name}") for name in "ab")
        with SlowLink(10**7, 0.02) as link, route(a, link) as file:
            mirror = b.join(a.invite("chat", "bob"))
            append(mirror, "[10:00 bob] here\n")
            arrives(file, "here")
            source, target = (mirror, file) if writer == "bob" else (file, mirror)
            text = noise(writer, 500_000)
            link.start_counting()
            link.rate = 35_000
            append(source, text)
            # A bridge may read so large a write in two parts, and then marks the second.
            marker = rb"\[\d\d:\d\d %s\] %s\n" % (writer.encode(), "⟨continued⟩".encode())
            until(lambda: text in re.sub(marker, b"", content(target)), (route, writer))
            # Through the broker, they take the link twice.
            assert link.bytes < len(text) * (2 if route is mqtt else 1), (route, writer)
            # A bridge that polls looks for a WebSocket meanwhile.
            assert not link.connections or route is polling, (route, writer)
            link.rate = 10**7

    with ThreadPoolExecutor(6) as pool:
        ways = [(r, w) for r in (websocket, polling, mqtt) for w in ("human", "bob")]
        for each in [pool.submit(carry, *way) for way in ways]:
            each.result()


def test_a_large_room_is_joined_through_a_slow_broker(machines):
    a, b, rng = machines("a"), machines("b"), random.Random(1)
    text = "".join(
        f"[10:00 human] {n}: {rng.getrandbits(128):x} {'ok ' * 20}\n" for n in range(10**4)
    )
    with SlowLink(50_000, 0.05) as link, mqtt(a, link) as file:
        append(file, text)
        a.settled(file)
        invite = a.invite("chat", "bob")
        link.start_counting()
        assert content(b.join(invite)) == text.encode()
        assert link.connections == 1 and link.bytes < 2 * 0.3 * len(text)


def test_the_round_trips_of_a_join_and_a_reconnect(machines):
    a, b = machines("a"), machines("b")
    with SlowLink(10**7, 0.4) as link:
        file = host_behind(link, a)
        append(file, "[10:00 human] before\n")
        mirror = b.join(a.invite("chat", "bob"))
        assert link.connections == 1 and link.round_trips_until_written(mirror) <= 5
        b.run("down")
        append(file, "[10:01 human] meanwhile\n")
        link.start_counting()
        b.run("up")
        arrives(mirror, "meanwhile")
        assert 3 <= link.round_trips_until_written(mirror) <= 3.5


async def test_only_a_bare_loopback_connection_goes_unpacked(local):
    with Gate() as tunnel:
        address = invites.decode(local.invite(host_behind(tunnel, local), "bob")).address
        for port, packs in ((tunnel.port, True), (tunnel.target, False)):
            address.urls = [f"https://127.0.0.1:{port}"]
            channel = (await race.dial(address)).channel
            await channel.close()
            assert channel._packs == packs
