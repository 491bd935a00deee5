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
from tailroom import version
from tailroom.bridge.transport import race
from tailroom.bridge.transport.link import Link
from tailroom.platform import spawning
from tailroom.protocol import calls, frames, invites, tokens
from tests.support.relays import Api, RelayProcess

_TLS = ssl._create_unverified_context()
_BACKLOG = 12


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

    def __init__(self, bench, machines, env=None):
        self.bench, self.machines = bench, machines
        self.relay = RelayProcess(machines("relay"), env=env)
        self.pid, self.port = self.relay.process.pid, urlsplit(self.relay.url).port
        self.key = invites.decode_key(self.relay.key)
        self.link = Link(self.key.address, race.dial)
        self.held = contextlib.AsyncExitStack()
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.held.push_async_callback(self.link.close)
        self.held.push_async_callback(self.http.close)
        self._filled = set()

    async def room(self, label, seats):
        """Makes a room, and returns a token for each seat."""
        key, link, host = self.key, self.link, tokens.new_host()
        await link.call(calls.Create(label, "", "h", key.secret, token=host))
        return [
            await link.call(calls.Invite(f"seat{n}", "token", token=host)) for n in range(seats)
        ]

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
        link = await self.http.ws_connect(self.relay.url + frames.PATH, ssl=_TLS)
        await link.send_bytes(frames.encode(frames.Ping(version.PROTOCOL)))
        await link.receive_bytes()
        await link.send_bytes(
            frames.encode(frames.Open(tokens.room_of(token), [token], frames.LogPlace()))
        )
        assert isinstance(frames.decode(await link.receive_bytes()), frames.Opened)

        async def listen():
            async for message in link:
                hear(message.data)

        self.held.callback(asyncio.create_task(listen()).cancel)

    async def fill(self, label, token):
        """Gives a room more text than any socket's buffers hold."""
        if token not in self._filled:
            self._filled.add(token)
            client = await self.connect(token)
            for n in range(_BACKLOG):
                body = json.dumps({"text": f"{n} {'x' * 900_000}"}).encode()
                await client.ask(f"/v1/rooms/{label}/messages", body)

    async def twice(self, name, figure, label, token):
        """Reports a figure, and again beside a reader that asks for a whole room and takes none."""
        self.bench.report(name, *await figure())
        await self.fill(label, token)
        plain = socket.create_connection(("127.0.0.1", self.port))
        reader = self.held.enter_context(_TLS.wrap_socket(plain))
        reader.sendall(request(f"/v1/rooms/{label}/events?after=0", token))
        assert reader.recv(12) == b"HTTP/1.1 200"
        self.bench.report(f"{name}, beside a stalled reader", *await figure())

    def cost(self, cpu_before, count):
        return (
            f"{1e6 * (cpu_seconds(self.pid) - cpu_before) / count:.0f} µs of the relay's CPU each"
        )


async def in_batches(work):
    work = iter(work)
    while batch := list(itertools.islice(work, 100)):
        await asyncio.gather(*batch)


async def idle(stage):
    """Half are event streams, and half are bridges."""
    count = 500 if stage.bench.quick else 5000
    seats = [token for _ in range(5) for token in await stage.room("busy", 20)]
    kinds = zip(itertools.cycle([stage.stream, stage.bridge]), seats * (count // len(seats)))
    await in_batches(connect(token, lambda _: None) for connect, token in kinds)

    async def memory():
        return megabytes(stage.pid), "MB", 400

    [apart] = await stage.room("apart", 1)
    await stage.twice(f"Memory with {count:,} idle TLS connections", memory, "apart", apart)


async def fan_out(stage):
    """Each subscriber has a seat of its own."""
    count = 200 if stage.bench.quick else 1000
    seats = await stage.room("busy", count)
    delays, mark, sent = [], b"not yet", 0.0

    def hear(data):
        if mark in data:
            delays.append(1000 * (time.perf_counter() - sent))

    async def p99():
        nonlocal mark, sent
        poster, cpu = await stage.connect(seats[0]), cpu_seconds(stage.pid)
        delays.clear()
        for n in range(1, 21):
            await asyncio.sleep(0.1)
            mark = b"%016x" % stage.bench.random.getrandbits(64)
            sent = time.perf_counter()
            await poster.ask("/v1/rooms/busy/messages", b'{"text":"%s"}' % mark)
            while len(delays) < n * count:
                await asyncio.sleep(0.005)
        return percentile(delays, 0.99), "ms", 100, False, stage.cost(cpu, len(delays))

    await in_batches(stage.bridge(token, hear) for token in seats)
    stage.bench.report(f"Post to {count:,} bridges, p99", *await p99())
    await stage.held.aclose()

    # The stalled reader's backlog comes first, so that the others are not sent it.
    await stage.fill("busy", seats[0])
    await in_batches(stage.stream(token, hear) for token in seats)
    await stage.twice(f"Post to {count:,} event streams, p99", p99, "busy", seats[0])


async def posts(stage, rooms=1):
    seats = [token for _ in range(rooms) for token in await stage.room("busy", 100 // rooms)]
    each, rounds = 50 if stage.bench.quick else 200, itertools.count()

    async def post_all(client, bodies):
        for body in bodies:
            await client.ask("/v1/rooms/busy/messages", body)

    async def rate():
        texts, turn = [stage.bench.message()[12:-1] for _ in range(each)], next(rounds)
        posted = [{"text": text, "client_id": f"{turn}.{n}"} for n, text in enumerate(texts)]
        bodies = [json.dumps(body).encode() for body in posted]
        clients = await asyncio.gather(*map(stage.connect, seats))
        start, cpu = time.perf_counter(), cpu_seconds(stage.pid)
        await asyncio.gather(*(post_all(client, bodies) for client in clients))
        seconds = time.perf_counter() - start
        return 100 * each / seconds, "a second", 3000, True, stage.cost(cpu, 100 * each)

    where = "one room" if rooms == 1 else f"{rooms} rooms"
    await stage.twice(f"Durable posts from 100 clients, in {where}", rate, "busy", seats[0])
    stage.relay.kill()
    stored = sum(room["lines"] for room in stage.relay.admin("rooms")["rooms"])
    assert stored >= 2 * 100 * each + _BACKLOG, stored


async def posts_apart(stage):
    await posts(stage, rooms=100)


async def pages(stage):
    """The median for 100 messages from a random place. The two rooms are asked in turn."""
    bench, host = stage.bench, stage.machines("host")
    sizes, readers = {"small": 100, "large": bench.large}, {}
    for label, lines in sizes.items():
        (host.folder / f"{label}.md").write_bytes(bench.chat(lines))
        host.settled(stage.relay.host(host, f"{label}.md"))
        readers[label] = Api.invited(host, label, "reader").token
    host.run("down")

    async def ratio():
        clients = {label: await stage.connect(token) for label, token in readers.items()}
        times = {label: [] for label in sizes}
        for _, label in itertools.product(range(300), sizes):
            after, start = bench.random.randrange(sizes[label] - 99), time.perf_counter()
            page = await clients[label].ask(f"/v1/rooms/{label}/messages?after={after}&limit=100")
            times[label].append(time.perf_counter() - start)
            assert page.count(b'"author"') == 100
        small, large = (1000 * statistics.median(each) for each in times.values())
        return large / small, "x", 1.5, False, f"{large:.2f} ms against {small:.2f} ms"

    name = f"A page of a {bench.large:,}-line room, against a 100-line one"
    await stage.twice(name, ratio, "large", readers["large"])


async def measure(bench, measurement):
    with bench.machines() as machines:
        stage = Stage(bench, machines)
        async with asyncio.timeout(300), stage.held:
            await measurement(stage)


def run(bench):
    spawning.raise_descriptor_limit()
    for measurement in (idle, fan_out, posts, posts_apart, pages):
        uvloop.run(measure(bench, measurement))
