"""One relay process under load"""

import asyncio
import contextlib
import itertools
import json
import socket
import ssl
import statistics
import time
from urllib.parse import urlsplit

import aiohttp
import uvloop

from benchmarks.kit import cpu_seconds, megabytes, percentile
from tailroom import system, tokens, wire
from tailroom.bridge.link import Link
from tailroom.bridge.routes import dialing
from tailroom.join import invites
from tests.support.homes import until
from tests.support.relays import Api, RelayProcess

_TLS = ssl._create_unverified_context()


class Client(asyncio.Protocol):
    """As little HTTP as will do, since the clients share the machine with the relay."""

    def __init__(self, token):
        self.token, self.hear = token, None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.hear(data)

    def send(self, path, body=b""):
        self.transport.write(request(path, self.token, body))

    async def ask(self, path, body=b"", ending=b"}\n"):
        answered, parts = asyncio.get_running_loop().create_future(), []

        def hear(data):
            parts.append(data)
            if data.endswith(ending) and not answered.done():
                answered.set_result(b"".join(parts))

        self.hear = hear
        self.send(path, body)
        answer = await answered
        assert answer.startswith(b"HTTP/1.1 20"), answer
        return answer


def request(path, token, body=b""):
    head = (
        f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: relay\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


class Stage:
    """A relay, and the connections to it that one measurement holds."""

    def __init__(self, bench, machines):
        self.bench, self.machines = bench, machines
        self.relay = RelayProcess(machines("relay"))
        self.pid, self.port = self.relay.process.pid, urlsplit(self.relay.url).port
        self.key = invites.decode_key(self.relay.key)
        self.link = Link(self.key.address, dialing.dial)
        self.held = contextlib.AsyncExitStack()
        self.held.push_async_callback(self.link.close)

    async def room(self, label, seats):
        """Makes a room, and returns a token for each seat."""
        key, link, host = self.key, self.link, tokens.new_host()
        await link.call("create", token=host, label=label, suffix="", owner="h", key=key.secret)
        grants = [{"name": f"seat{n}", "kind": "token"} for n in range(seats)]
        return [await link.call("invite", token=host, grant=g, lifetime=0) for g in grants]

    async def connect(self, token):
        transport, client = await asyncio.get_running_loop().create_connection(
            lambda: Client(token), "127.0.0.1", self.port, ssl=_TLS
        )
        self.held.callback(transport.abort)
        return client

    async def stream(self, token, hear):
        client = await self.connect(token)
        await client.ask("/v1/rooms/busy/events", ending=b"\n\n\r\n")
        client.hear = hear

    async def bridge(self, token, hear):
        """A bridge's WebSocket, which starts where the room's history ends."""
        session = await self.held.enter_async_context(aiohttp.ClientSession())
        link = await session.ws_connect(self.relay.url + wire.PATH, ssl=_TLS)
        await link.send_bytes(wire.encode(wire.Open(tokens.room_of(token), [token], wire.Cursor())))
        assert isinstance(wire.decode(await link.receive_bytes()), wire.Opened)

        async def listen():
            async for message in link:
                hear(message.data)

        self.held.callback(asyncio.create_task(listen()).cancel)

    async def stall(self, label, token):
        """A reader that has asked for more than any buffer holds, and takes none of it."""
        client = await self.connect(token)
        for n in range(12):
            body = json.dumps({"text": f"{n} {'x' * 900_000}"}).encode()
            await client.ask(f"/v1/rooms/{label}/messages", body)
        plain = socket.create_connection(("127.0.0.1", self.port))
        reader = self.held.enter_context(_TLS.wrap_socket(plain))
        reader.sendall(request(f"/v1/rooms/{label}/events?after=0", token))


async def in_batches(work):
    work = iter(work)
    while batch := list(itertools.islice(work, 100)):
        await asyncio.gather(*batch)


async def idle(stage, stalled):
    count = 500 if stage.bench.quick else 5000
    seats = [token for _ in range(5) for token in await stage.room("busy", count // 50)]
    if stalled:
        await stage.stall("busy", seats[0])
    kinds = zip(itertools.cycle([stage.stream, stage.bridge]), seats * 10)
    # A bridge in the stalled reader's room would be sent all its text.
    await in_batches(
        (stage.stream if token in seats[: count // 50] else connect)(token, lambda _: None)
        for connect, token in kinds
    )
    return f"Memory with {count:,} idle TLS connections", megabytes(stage.pid), "MB", 400


async def fan_out(stage, stalled, bridges=False):
    count = 200 if stage.bench.quick else 1000
    seats = await stage.room("busy", count)
    if stalled:
        await stage.stall("busy", seats[0])
    delays, mark, sent = [], b"not yet", 0.0

    def hear(data):
        if mark in data:
            delays.append(1000 * (time.perf_counter() - sent))

    await in_batches((stage.bridge if bridges else stage.stream)(each, hear) for each in seats)
    poster = await stage.connect(seats[0])
    cpu = cpu_seconds(stage.pid)
    for n in range(1, 31):
        await asyncio.sleep(0.1)
        mark, sent = b"message %d." % n, time.perf_counter()
        await poster.ask("/v1/rooms/busy/messages", b'{"text":"%s"}' % mark)
        while len(delays) < n * count:
            await asyncio.sleep(0.005)
    note = f"{1e6 * (cpu_seconds(stage.pid) - cpu) / len(delays):.0f} µs of the relay's CPU each"
    kind = "bridges" if bridges else "event streams"
    return f"Post to {count:,} {kind}, p99", percentile(delays, 0.99), "ms", 100, False, note


async def fan_out_to_bridges(stage, stalled):
    return await fan_out(stage, stalled, bridges=True)


async def posts(stage, stalled, rooms=1):
    seats = [token for _ in range(rooms) for token in await stage.room("busy", 100 // rooms)]
    if stalled:
        await stage.stall("busy", seats[0])
    clients = [await stage.connect(token) for token in seats]
    each = 50 if stage.bench.quick else 250
    texts = [stage.bench.message().partition("] ")[2].strip() for _ in range(each)]
    bodies = [json.dumps({"text": t, "client_id": f"c{n}"}).encode() for n, t in enumerate(texts)]

    async def post_all(client):
        for body in bodies:
            await client.ask("/v1/rooms/busy/messages", body)

    start, cpu = time.perf_counter(), cpu_seconds(stage.pid)
    await asyncio.gather(*map(post_all, clients))
    rate = 100 * each / (time.perf_counter() - start)
    note = f"{1e4 * (cpu_seconds(stage.pid) - cpu) / each:.0f} µs of the relay's CPU each"
    stage.relay.kill()
    stored = sum(room["lines"] for room in stage.relay.admin("rooms")["rooms"])
    assert stored == 100 * each + 12 * stalled, stored
    where = "one room" if rooms == 1 else f"{rooms} rooms"
    return f"Durable posts from 100 clients, in {where}", rate, "a second", 5000, True, note


async def posts_apart(stage, stalled):
    return await posts(stage, stalled, rooms=100)


async def pages(stage, stalled):
    """The median for 100 messages from a random place. The two rooms are asked in turn."""
    bench, host, sizes = (
        stage.bench,
        stage.machines("host"),
        {"small": 100, "large": stage.bench.large},
    )
    readers = {}
    for label, lines in sizes.items():
        (host.folder / f"{label}.md").write_bytes(bench.chat(lines))
        stage.relay.host(host, f"{label}.md")
        api = Api.invited(host, label, "reader")
        until(lambda api=api, label=label: api.get(f"/v1/rooms/{label}")["head"] == sizes[label])
        readers[label] = api.token
    host.run("down")
    clients = {label: await stage.connect(token) for label, token in readers.items()}

    async def ratio():
        times = {label: [] for label in sizes}
        for _, label in itertools.product(range(300), sizes):
            after, start = bench.random.randrange(sizes[label] - 99), time.perf_counter()
            page = await clients[label].ask(f"/v1/rooms/{label}/messages?after={after}&limit=100")
            times[label].append(time.perf_counter() - start)
            assert page.count(b'"author"') == 100
        small, large = (1000 * statistics.median(each) for each in times.values())
        return large / small, "x", 1.5, False, f"{large:.2f} ms against {small:.2f} ms"

    name = f"A page of a {bench.large:,}-line room, against a 100-line one"
    bench.report(name, *await ratio())
    await stage.stall("large", clients["large"].token)
    return f"{name}, beside a stalled reader", *await ratio()


async def measure(bench, measurement, stalled):
    with bench.machines() as machines:
        stage = Stage(bench, machines)
        async with asyncio.timeout(300), stage.held:
            row = await measurement(stage, stalled)
            bench.report(row[0] + ", beside a stalled reader" * stalled, *row[1:])


def run(bench):
    system.raise_descriptor_limit()
    for measurement in (idle, fan_out, posts):
        for stalled in (False, True):
            uvloop.run(measure(bench, measurement, stalled))
    for measurement in (fan_out_to_bridges, posts_apart, pages):
        uvloop.run(measure(bench, measurement, False))
