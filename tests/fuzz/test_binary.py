import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailroom.protocol import frames
from tests.fuzz import pieces, properties

# MessagePack's markers for long strings, arrays, maps, extensions and wide numbers.
marker = st.sampled_from(b"\xc1\xc6\xc7\xcb\xcf\xd3\xd6\xdb\xdd\xdf\x91\x81\xff").map(
    lambda byte: bytes([byte])
)
edit = st.tuples(st.integers(0, 300), st.integers(0, 2), marker | st.binary(max_size=5))


@pytest.mark.parametrize(
    ("check", "seeds"),
    [
        (properties.frame, pieces.FRAMES),
        (properties.packed_word, pieces.WORDS),
        (properties.spooled, pieces.RECORDS),
        (properties.packets, pieces.PACKETS),
    ],
    ids=["frames", "words", "spool", "packets"],
)
@settings(max_examples=400)
@given(st.integers(0, 100), st.lists(edit, max_size=3))
def test_damaged_input(check, seeds, which, edits):
    data = bytearray(seeds[which % len(seeds)])
    for at, length, new in edits:
        at %= len(data)
        data[at : at + length] = new
    check(bytes(data))


@given(st.sampled_from([pieces.INVITE, pieces.KEY]), st.integers(0, 200), st.text(max_size=4))
def test_a_word_that_was_cut_or_mistyped(word, at, typed):
    properties.word(word[:at] + typed)
    properties.word(word[:at] + typed + word[at:])


HOLE = "hole"
CLAIM = (frames.MAX_FRAME // 2).to_bytes(4)
BOMBS = {
    "endless array": b"\xdd\xff\xff\xff\xff",
    "endless map": b"\xdf\xff\xff\xff\xff",
    "endless bytes": b"\xc6\xff\xff\xff\xff",
    "deep arrays": b"\x91" * (1 << 20) + b"\x00",
    "deep maps": b"\x81\x00" * (1 << 19) + b"\x00",
    "arrays that each claim the rest": (b"\xdd" + CLAIM) * 200 + bytes(frames.MAX_FRAME // 2),
    "a map as a key": b"\x81\x80\x00",
    "an array of maps as a key": b"\x81\x91\x80\x00",
    "a time out of range": b"\xc7\x0c\xff" + bytes(4) + b"\x7f" + b"\xff" * 7,
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_sizes_and_depths_that_a_peer_only_claims(bomb):
    def around(value):
        return msgspec.msgpack.encode(value).replace(msgspec.msgpack.encode(HOLE), BOMBS[bomb])

    properties.frame(around(frames.Call(1, "op", {"a": HOLE})))
    properties.frame(around(frames.Publish(pieces.ROOM, 1, HOLE)))
    properties.frame(around({"unknown": HOLE, "t": "ping"}))
    properties.spooled(around({"unknown": HOLE, "type": "batch"}))
    properties.spooled(around({"type": "beacon", "epoch": "e", "revoked": HOLE}))
    properties.packed_word(around([{"urls": HOLE}, pieces.ROOM, "secret"]))
