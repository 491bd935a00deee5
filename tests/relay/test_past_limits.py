"""Past each limit of the HTTP API and the link, a relay whose memory is capped refuses at once.

Deadlines, rates and the number of strangers are in test_limits.py.
"""

import asyncio
import contextlib
import select
import socket
import sqlite3
import time
from urllib.parse import urlsplit

import aiohttp
import msgspec
import psutil
import pytest
import zstandard

from tailroom import version
from tailroom.protocol import calls, frames, invites, tokens
from tailroom.protocol.channels import POLL_HEADER, POLL_PATH, SocketChannel
from tailroom.protocol.claim_calls import ChangeClaims
from tailroom.protocol.file_calls import Holdings, OfferFile, PutPiece
from tailroom.protocol.run import Run
from tailroom.relay.rooms.config import Grant, RoomConfig
from tests.support.homes import Machines
from tests.support.relays import Api, RelayProcess

pytestmark = pytest.mark.outside  # Only Linux caps a running process.

MIB = 1 << 20
CAP = 128 * MIB
ROOM = "/v1/rooms/chat"
HOST, FULL = tokens.new_host(), tokens.new_host()
ANN, SMALLTOAK = tokens.new(tokens.room_of(HOST)), "a-shared-token-for-smalltoak"
MANY = [tokens.new_host() for _ in range(4097)]
HASH = "0" * 64


def stored_rooms(key):
    """`chat` is an ordinary room, and `full` is at each of its limits."""
    chat, full = RoomConfig("chat", ".md", "h", key=key), RoomConfig("full", ".md", "h")
    chat.seat(ANN, Grant("ann"))
    full.seats = {str(n): Grant(f"n{n}") for n in range(2000)}
    full.subs = [f"{n:024x}" for n in range(256)]
    full.claims = [(f"p{n}", f"n{n}", time.time() + 3600) for n in range(1000)]
    full.settings["subs"] = {f"s{n}": {"topic": "t"} for n in range(100)}
    yield from ((HOST, chat), (FULL, full))
    yield from ((token, RoomConfig("one", "", "h")) for token in MANY)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("capped")) as machines:
        env = {"SMALLTOAK_TOKEN": SMALLTOAK}
        relay = RelayProcess(machines("relay"), "--plain", "--smalltoak", env=env)
        small = relay.admin("new-key", "small", "--max-rooms", 0, "--max-mib", 8)["key"]
        relay.small = invites.decode_key(small).secret
        with contextlib.closing(sqlite3.connect(relay.data / "relay.db")) as db, db:
            for token, config in stored_rooms(tokens.digest(relay.small)):
                row = f"room/{tokens.room_of(token)}", msgspec.json.encode(config)
                db.execute("INSERT INTO documents VALUES (?, ?)", row)
        yield relay
        relay.stop()
        assert "MemoryError" not in relay.log


@pytest.fixture
def relay(started):
    process = psutil.Process(started.process.pid)
    if psutil.LINUX:  # No other system can cap a process that runs.
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + CAP, psutil.RLIM_INFINITY))
    started.spent = lambda: sum(process.cpu_times()[:2])
    logged = len(started.log)
    yield started
    assert Api(started.url, ANN).call("GET", ROOM)[0] == 200
    assert "Traceback" not in started.log[logged:]


@contextlib.contextmanager
def with_little_work(relay):
    """By the relay's processor time, which a busy machine does not stretch."""
    before = relay.spent()
    yield
    assert relay.spent() - before < 0.5


def head(path, *headers, token=ANN, method="POST"):
    lines = [f"{method} {path} HTTP/1.1", "Host: x", f"Authorization: Bearer {token}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def dial(relay):
    return socket.create_connection(("127.0.0.1", urlsplit(relay.url).port), timeout=60)


HUGE, CHUNKED = f"Content-Length: {1 << 40}", "Transfer-Encoding: chunked"
CHUNK = b"10000\r\n" + b" " * 0x10000 + b"\r\n"
ENDLESS = {
    "a body": (head(f"{ROOM}/messages", HUGE), b"", 413),
    "a body in chunks": (head(f"{ROOM}/messages", CHUNKED), CHUNK, 413),
    "a claim in chunks": (head(f"{ROOM}/claims", CHUNKED), CHUNK, 413),
    "the page's body": (head("/web/api/post", CHUNKED), CHUNK, 413),
    "a stranger's body": (head("/web/api/post", "Content-Length: 2000000", token="x"), b"", 404),
    "smalltoak's body": (head("/messages", CHUNKED, token=SMALLTOAK), CHUNK, 413),
    "a request line": (b"GET /", b"a" * 0x10000, 400),
    "a header": (b"GET / HTTP/1.1\r\nX: ", b"a" * 0x10000, 400),
    "headers": (b"GET / HTTP/1.1\r\n", b"X: a\r\n" * 9999, 400),
    "a file": (head(f"{ROOM}/attachments", f"Content-Length: {(1 << 30) + 1}"), b"", 413),
    "a file in chunks": (head(f"{ROOM}/attachments", CHUNKED), CHUNK, 400),
    "a file's part": (head(f"{ROOM}/attachments/{HASH}-9", HUGE, method="PUT"), b"", 413),
    "a file past the quota": (head(f"{ROOM}/attachments", f"Content-Length: {9 * MIB}"), b"", 507),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_a_request_is_refused_before_it_ends(relay, case):
    start, more, status = ENDLESS[case]
    with with_little_work(relay), dial(relay) as connection:
        connection.sendall(start)
        with contextlib.suppress(ConnectionError):
            while more and not select.select([connection], [], [], 0.001)[0]:
                connection.sendall(more)
        assert int(connection.recv(12)[9:]) == status


def filled(piece, size=2 * MIB - 100):
    return piece * (size // len(piece))


FILE = {"name": "a", "size": 1, "blake3": HASH}
BODIES = {
    "a long line": ("messages", {"text": "x" * MIB}, "too_large"),
    "many lines": ("messages", {"text": "a\n" * 690_000}, "too_large"),
    "many headers": ("messages", {"text": "[10:00 h] a\n" * 160_000}, "too_large"),
    "lines that grow past it": ("messages", {"text": "a\n" * 524_287}, "too_large"),
    "nesting": ("messages", b'{"text":"a","x":' + b"[" * 32 + b"]" * 32 + b"}", "too_deep"),
    "endless nesting": ("messages", filled(b"["), "too_deep"),
    "values": ("messages", b'{"text":"a","x":[' + filled(b"[[[]]],") + b"0]}", "too_large"),
    "an open string": ("messages", b"[]" * 40 + b'"' + filled(b'\\"'), "bad_request"),
    "a client id": ("messages", {"text": "a", "client_id": "x" * 201}, "bad_request"),
    "files": ("messages", {"text": "a", "attachments": [FILE] * 33}, "too_large"),
    "many files": ("messages", {"text": "a", "attachments": [FILE] * 19_000}, "too_large"),
    "claims": ("claims", {"paths": [f"p{n}" for n in range(201)]}, "too_many"),
    "many claims": ("claims", {"paths": ["ab"] * 200_000}, "too_many"),
    "a path": ("claims", {"paths": ["a/" * 1_000_000]}, "bad_request"),
    "a claim's time": ("claims", {"paths": ["a"], "seconds": 86401}, "bad_request"),
}


@pytest.mark.parametrize("case", BODIES)
def test_a_body_is_refused(relay, case):
    path, body, code = BODIES[case]
    with with_little_work(relay):
        assert Api(relay.url, ANN).refused("POST", f"{ROOM}/{path}", body)[1] == code


def test_fields_tokens_searches_and_pages(relay):
    ann, uid = Api(relay.url, ANN), tokens.room_of(HOST)
    with with_little_work(relay):
        sent = {"from": "x" * 1_000_000, "text": "a"}
        assert Api(relay.url, SMALLTOAK).refused("POST", "/messages", sent)[1] == "bad_request"
        search = {"room": uid, "query": "ab " * 600_000, "limit": 1}
        assert ann.refused("POST", "/web/api/search", search) == (413, "too_large")
        assert len(Api(relay.url, ",".join(MANY[:100])).get("/v1/rooms")["rooms"]) == 64
    for _ in range(8):
        ann.post("chat", "x" * 100_000)
    with with_little_work(relay):
        page = ann.get(f"{ROOM}/messages?limit={10**17}&wait={10**8}")
        assert page["has_more"] and len(page["messages"]) <= 3


@contextlib.asynccontextmanager
async def linked(relay, token=HOST):
    async with aiohttp.ClientSession() as http, http.ws_connect(relay.url + frames.PATH) as socket:
        channel = SocketChannel(socket, socket._response.connection.transport)
        await channel.send(frames.Ping(version.PROTOCOL))
        await channel.receive()
        if token:
            assert not (await answer(channel, calls.DescribeApi(token=token))).code
        yield channel


async def answer(channel, call):
    await channel.send(frames.Call(1, call.op(), call.args()))
    return await next_of(channel, frames.Reply)


async def next_of(channel, *kinds):
    while not isinstance(frame := await channel.receive(), kinds):
        pass
    return frame


def nested(depth):
    return [nested(depth - 1)] if depth else []


CALLS = {
    "a message": (calls.Post("a\n" * 1_900_000, token=HOST), "too_large"),
    "a client id": (calls.Post("a", "x" * 201, token=HOST), "bad_request"),
    "a page": (calls.Messages(1001, token=HOST), "bad_request"),
    "nesting": (calls.Card({"a": nested(32)}, token=HOST), "too_deep"),
    "a card": (calls.Card({"a": "x" * 4096}, token=HOST), "too_large"),
    "settings": (calls.Settings({"a": "x" * 3 * MIB}, token=HOST), "too_large"),
    "a name": (calls.Invite("x" * 3 * MIB, token=HOST), "bad_name"),
    "a kind of seat": (calls.Invite("bob", "x" * 3 * MIB, token=HOST), "bad_request"),
    "invites": (calls.Invite("more", lifetime=60, token=FULL), "too_many"),
    "seats": (calls.Invite("more", "token", token=FULL), "too_many"),
    "sub-rooms": (calls.CreateSub("more", token=FULL), "too_many"),
    "open sub-rooms": (calls.AnnounceSub("more", "t", "h", False, token=FULL), "too_many"),
    "a name's claims": (ChangeClaims("h", ["ab"] * 200_000, 60, token=HOST), "too_many"),
    "a room's claims": (ChangeClaims("h", ["more"], 60, token=FULL), "too_many"),
    "a path": (ChangeClaims("h", ["a/" * MIB], 60, token=HOST), "bad_request"),
    "a claim's time": (ChangeClaims("h", ["a"], 86401, token=HOST), "bad_request"),
    "a file": (OfferFile(f"{HASH}-{(1 << 30) + 1}", token=HOST), "too_large"),
    "a file past the quota": (OfferFile(f"{HASH}-{9 * MIB}", token=HOST), "quota"),
    "a piece": (PutPiece(f"{HASH}-{2 * MIB}", 0, bytes(MIB + 1), token=HOST), "bad_request"),
    "files asked for": (Holdings([f"{HASH}-1"] * 50_000, token=HOST), "bad_request"),
}


@pytest.mark.parametrize("case", CALLS)
async def test_a_call_is_refused(relay, case):
    call, code = CALLS[case]
    async with linked(relay) as channel:
        with with_little_work(relay):
            reply = await answer(channel, call)
    assert (reply.code, len(reply.reason) < 1000) == (code, True)


async def test_a_key_has_only_so_many_rooms(relay):
    async with linked(relay) as channel:
        making = calls.Create("more", "", "h", relay.small, token=tokens.new_host())
        assert (await answer(channel, making)).code == "quota"


def packed(data):
    return frames.Packed(zstandard.compress(data), 0)


FRAMES = {
    "a stranger's": (None, lambda: frames.Call(1, "leave", {"token": "x" * (257 << 10)})),
    "a large one": (HOST, lambda: frames.Call(1, "leave", {"token": "x" * 200 * MIB})),
    "many values": (HOST, lambda: frames.Call(1, "leave", {"x": [{}] * 4_000_000})),
    "one that expands": (HOST, lambda: packed(bytes(200 * MIB))),
    "a stranger's that expands": (None, lambda: packed(bytes(3 * MIB))),
    "packed values": (HOST, lambda: packed(frames.encode(frames.Reply(1, [{}] * 4_000_000)))),
    "values in a reply": (HOST, lambda: frames.Reply(1, [[[]] * 15] * 250_000)),
}


@pytest.mark.parametrize("case", FRAMES)
async def test_a_frame_closes_its_connection(relay, case):
    token, frame = FRAMES[case]
    async with linked(relay, token) as channel:
        with with_little_work(relay), pytest.raises(ConnectionError):
            await channel.send(frame())
            await channel.receive()


@pytest.mark.parametrize(
    ("text", "why"), [(b"x" * MIB + b"x\n", "1 MiB"), (b"\n" * 250_000, "3 MiB")], ids=["1", "3"]
)
async def test_lines_are_refused(relay, text, why):
    uid, count = tokens.room_of(HOST), text.count(b"\n")
    async with linked(relay) as channel:
        await channel.send(frames.Open(uid, [HOST], frames.LogPlace()))
        with with_little_work(relay):
            run = Run(bytes(12 * count), text, roles=b"S" * count)
            await channel.send(frames.Publish(uid, 1, [run]))
            assert why in (await next_of(channel, frames.Ack)).refused[0]


async def test_rooms_on_one_connection(relay):
    async with linked(relay) as channel:
        for token in MANY:
            await channel.send(frames.Open(tokens.room_of(token), [token], frames.LogPlace()))
            reply = await next_of(channel, frames.Opened, frames.Close)
            assert getattr(reply, "code", "") == ("too_many" if token is MANY[-1] else "")


async def test_long_polling_connections(relay):
    call = calls.DescribeApi(token=HOST)
    sent = map(
        frames.encode, (frames.Ping(version.PROTOCOL), frames.Call(1, call.op(), call.args()))
    )
    body = b"".join(len(each).to_bytes(4) + each for each in sent)

    async def connect():
        async with http.post(POLL_PATH) as opened:
            if name := opened.headers.get(POLL_HEADER):
                async with http.post(f"{POLL_PATH}/up/0", data=body, headers={POLL_HEADER: name}):
                    pass
            return opened.status

    async with aiohttp.ClientSession(relay.url) as http:
        for _ in range(64):
            assert set(await asyncio.gather(*(connect() for _ in range(64)))) == {200}
        assert await connect() == 503


def test_strangers_cannot_fill_it_with_bodies_that_never_end(relay):
    start = head("/web/api/post", f"Content-Length: {2 * MIB}", token="x") + bytes(2 * MIB - 1)
    with contextlib.ExitStack() as held:
        for _ in range(100):
            (connection := held.enter_context(dial(relay))).sendall(start)
            assert connection.recv(12).endswith(b"404")
