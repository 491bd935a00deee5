"""Limits on strangers and on seats, and connections that misbehave."""

import asyncio
import contextlib
import json
import re
from datetime import datetime

import aiohttp
import pytest

from tailroom.bridge.transport import long_poll
from tailroom.bridge.transport.types import Connection
from tailroom.protocol import frames, tokens
from tailroom.protocol.channels import StreamChannel
from tailroom.relay import limits
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.relay.server import Relay, RelaySettings
from tests.support.homes import append, arrives, said, until
from tests.support.relays import Api, RelayProcess

MESSAGES = "/v1/rooms/chat/messages"


@contextlib.asynccontextmanager
async def serving(folder, plain=True):
    """A relay in this process, with a room in which `relay.token` has a seat."""
    relay = Relay(str(folder), RelaySettings("127.0.0.1", 0, plain=plain), lambda *_: [])
    await relay.start()
    relay.room = await relay.registry.create(
        tokens.room_of(tokens.new_host()), RoomConfig("chat", "", "h")
    )
    relay.token = tokens.new(relay.room.uid)
    await relay.room.amend(lambda config: config.seat(relay.token, Grant("ann")))
    try:
        yield relay
    finally:
        await relay.stop()


def connect(relay):
    return asyncio.open_connection("127.0.0.1", relay.port)


def request(relay, method, path, body=b""):
    head = f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {relay.token}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def post(relay, text):
    return request(relay, "POST", MESSAGES, json.dumps({"text": text}).encode())


async def answer(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
    return int(head.split()[1]), json.loads(body)


async def test_strangers_have_a_deadline_and_members_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STRANGERS_DEADLINE", 1.0)
    async with serving(tmp_path) as relay, aiohttp.ClientSession() as http:
        member, to_member = await connect(relay)
        to_member.write(post(relay, "early"))
        await answer(member)
        trickler, to_trickler = await connect(relay)
        to_trickler.write(b"GET /healthz HTT")
        idler, to_idler = await connect(relay)
        to_idler.write(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        link = await http.ws_connect(f"http://127.0.0.1:{relay.port}{frames.PATH}")

        status, refusal = await answer(trickler)
        assert (status, refusal["code"], await trickler.read()) == (408, "timeout", b"")
        assert (await idler.read()).endswith(b'{"status":"ok"}\n')
        assert (await link.receive()).type is aiohttp.WSMsgType.CLOSE
        to_member.write(post(relay, "late"))
        assert (await answer(member))[0] == 201


async def test_a_stranger_cannot_send_a_large_frame(tmp_path):
    async with serving(tmp_path) as relay, aiohttp.ClientSession() as http:
        link = await http.ws_connect(f"http://127.0.0.1:{relay.port}{frames.PATH}")
        with contextlib.suppress(ConnectionError):
            await link.send_bytes(
                frames.encode(frames.Call(0, "leave", {"token": "x" * (1 << 20)}))
            )
        assert (await link.receive()).type is not aiohttp.WSMsgType.BINARY


async def test_nor_can_a_stranger_that_polls(tmp_path):
    async with serving(tmp_path) as relay:
        stream = await long_poll.connect(aiohttp.ClientSession(), f"http://127.0.0.1:{relay.port}")
        channel = StreamChannel(stream)
        await Connection(channel, "direct").exchange_versions()
        await channel.send(frames.Call(0, "leave", {"token": "x"}))
        assert (await channel.receive()).code == "unknown_room"
        with pytest.raises(ConnectionError):
            await channel.send(frames.Call(1, "leave", {"token": "x" * (1 << 20)}))
            await channel.receive()
        await channel.close()


async def test_the_oldest_stranger_makes_room_even_before_its_handshake(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STRANGERS_DEADLINE", 1000)
    monkeypatch.setattr(limits, "MAX_STRANGERS", 5)
    async with serving(tmp_path, plain=False) as relay:
        silent = [await connect(relay) for _ in range(5)]
        api = Api(f"https://127.0.0.1:{relay.port}", relay.token)
        await asyncio.to_thread(api.post, "chat", "got in")
        assert await silent[0][0].read() == b""
        assert len(relay.registry.unauthenticated) == 4


async def test_repeated_posts_keep_their_order_and_their_rules(tmp_path, caplog):
    async with serving(tmp_path) as relay:
        reader, writer = await connect(relay)
        for piece in (post(relay, "0"), post(relay, "1")):
            writer.write(piece)
            await answer(reader)
        for piece in (post(relay, "2")[:-5], post(relay, "2")[-5:]):
            writer.write(piece)
            await asyncio.sleep(0.01)
        writer.write(post(relay, " ") + post(relay, "3"))
        answers = [await answer(reader) for _ in range(3)]
        assert [(s, a.get("text", a.get("code"))) for s, a in answers] == [
            (201, "2"),
            (400, "empty_message"),
            (201, "3"),
        ]
        writer.write(post(relay, "4") + request(relay, "GET", MESSAGES) + post(relay, "5"))
        _, (_, page), (_, last) = [await answer(reader) for _ in range(3)]
        assert [m["text"] for m in [*page["messages"], last]] == list("012345")

        reader, writer = await connect(relay)
        writer.write(post(relay, "6"))
        await answer(reader)
        await relay.room.amend(lambda config: config.decide("ann", False))
        writer.write(post(relay, "7"))
        assert (await answer(reader))[1]["code"] == "revoked"
        writer.write(f"nonsense {relay.token}\r\n\r\n".encode())
        assert b" 400 " in await reader.read()
    assert not caplog.text


async def test_a_stalled_reader_holds_up_nobody(tmp_path):
    async with serving(tmp_path) as relay:
        stalled, to_stalled = await connect(relay)
        to_stalled.write(request(relay, "GET", "/v1/rooms/chat/events?after=0"))
        reader, writer = await connect(relay)
        for n in range(20):
            writer.write(post(relay, f"{n} {'x' * 900_000}"))
            assert (await answer(reader))[0] == 201
        queued = [
            each.transport.get_write_buffer_size() for each in relay.runner.server.connections
        ]
        assert 0 < max(queued) < 2 << 20
        received = bytearray()
        while b"id: 20\n" not in received[-1_000_000:]:
            received += await stalled.read(1 << 16)
        assert re.findall(rb"id: (\d+)\n", received) == [b"%d" % n for n in range(1, 21)]


def test_a_rate_limit_refuses_posts_and_only_slows_a_bridge(machines):
    relay, a, b = RelayProcess(machines("relay"), "--rate", 0.01), machines("a"), machines("b")
    file_a = relay.host(a)
    file_b = b.join(a.invite("chat", "bob"))
    ann = Api.invited(a, "chat", "ann")
    ann.post("chat", "x" * 900_000)
    with ann.open("POST", MESSAGES, {"text": "too soon"}) as refused:
        assert (refused.status, json.load(refused)["code"]) == (429, "rate_limited")
        assert 1 <= int(refused.headers["Retry-After"]) <= 25

    # 64 s of this rate are 671 kB, so bob owes for about three seconds after the first line.
    lines = [f"[10:00 bob] {'y' * 700_000}", *(f"[10:00 bob] {n}" for n in range(50))]
    append(file_b, f"{lines[0]}\n")
    arrives(file_a, "yyy\n")
    append(file_b, "".join(f"{line}\n" for line in lines[1:]))
    until(lambda: said(file_a)[1:] == lines)
    first, second = (m["time"] for m in ann.messages("chat", 1)[:2])
    assert (datetime.fromisoformat(second) - datetime.fromisoformat(first)).total_seconds() > 0.5
