"""Fragments of the formats, since random bytes would hardly ever form a header or a frame."""

import msgspec

from tailroom.bridge.shared_folder import spool
from tailroom.mqtt.retransmit import Packet
from tailroom.protocol import frames, invites
from tailroom.protocol.run import Run

HEADERS = [
    "[09:00 ann] ",
    "[2026-12-31 9:05 Ann#2] ",
    "[09:00 bob] ",
    "## Round 2 — ann → bob",
    "## Round 3 - bob -> ann",
    "**💬 Human [14:23]:** ",
    "## @bob · 09:38 PM",
    "*@bob joined the stitchpad",
    "[B] ",
    "[X] ",
    "[OP] ",
]
MARKS = [
    *("```", "````", "~~~", "```py", "`", "``", "---", "--- 2026-12-31 ---", "*[awaiting]*"),
    *("@", "@ann", "@@@all", "#2", "⟨continued⟩", "⟨notice⟩", "⟨forgotten "),
    *("[", "]", "[9:00 ", "## Round 1 — ", "## @", " · ", " → ", "-", "1", "word", "é", "💬"),
    *(" ", "  ", "    ", "\t", "\n", "\r\n", "\r", "\0", "\x0b", "\x1c", "\x85", "\u2028"),
    *("\ufeff", "\u200b", "\u202e", "\xa0", "\x1b", "\x1b[", "\x1b[2K", "\x1b]", "\x9b"),
]

ROOM = "0123456789abcdef01234567"
_RUN = Run(bytes(24), b"[09:00 ann] one\n  two\n", "ann")
_INFO = frames.RoomInfo("chat", ".md", "human", [frames.Member("ann")], settings={"a": [1.5]})
FRAMES = [
    frames.encode(frame)
    for frame in (
        frames.Open(ROOM, ["token"], frames.LogPlace(1, 2)),
        frames.Opened(ROOM, True),
        frames.Lines(ROOM, [_RUN], frames.LogPlace(2, 3), 2),
        frames.Publish(ROOM, 1, [_RUN, _RUN]),
        frames.Ack(ROOM, 1, {0: "why"}),
        frames.Info(ROOM, _INFO, ["ann"]),
        frames.Close(ROOM, "code", "reason"),
        frames.Call(1, "op", {"a": {"b": [None, 1, b"c"]}}),
        frames.Reply(1, [{"a": 1}]),
        frames.Pong(["https://127.0.0.1:7475"]),
    )
]
ADDRESS = frames.Address(["https://127.0.0.1:7475"], "ab" * 32, "mqtt://127.0.0.1")
INVITE = invites.encode(invites.InviteCode(ADDRESS, ROOM, "secret"))
KEY = invites.encode_key(invites.RelayKey(ADDRESS, "secret"))
WORDS = [invites.unpack(word[: word.index("_") + 1], word) for word in (INVITE, KEY)]
_WRITER = "cd" * 32
RECORDS = [
    msgspec.msgpack.encode(record)
    for record in (
        spool.SpoolBatch("epoch", 0, 1, [_RUN], [bytes(12)]),
        spool.PeerState("epoch", [spool.Mark()], {_WRITER: ("epoch", 1)}, 1, {_WRITER: 1}),
        spool.PeerState("epoch", seats=[spool.KeyedSeat("ann", _WRITER)], revoked=["bob"], ended=1),
    )
]
PACKETS = [b"\xff\xff".join(Packet(bytes(8), n, n, n, b"chunk").encode() for n in (1, 0, 2))]
