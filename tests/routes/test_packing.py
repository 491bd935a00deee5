"""Pages as they cross a wire."""

import random
import tracemalloc

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.protocol import frames, lineid, packing
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, roles_from
from tests.fuzz.pieces import HEADERS, MARKS, ROOM


def run_of(text, by=""):
    roles = roles_from(text, grammar.of())
    return Run(lineid.Numberer(IdSet()).assign(grammar.split(text), roles, by), text, by)


PAGE = frames.Publish(ROOM, 1, [run_of(b"[10:00 ann] one\n  two\n" * 200)])


def unpacked(frame):
    return packing.unpack(frames.decode(frames.encode(frame)), frames.MAX_FRAME)


@given(st.lists(st.sampled_from(HEADERS + MARKS)), st.sampled_from(["", "bob"]), st.randoms())
def test_any_page_comes_back_as_it_was(pieces, by, rng):
    run = run_of("".join(pieces).encode() + b"\n", by)
    odd = [
        replace(run, ids=rng.randbytes(len(run.ids))),
        run.only([rng.random() < 0.5 for _ in run.roles]),
        run.erased(run.tombstones()),
    ]
    page = frames.Lines(ROOM, [*PAGE.runs, run, *odd], frames.LogPlace(1, 2), 3)
    assert unpacked(packing.pack(page)) == page


def test_ids_cost_next_to_nothing():
    text = b"".join(b"[10:00 bob] %d\n  and %d\n\n" % (n, n) for n in range(3000))
    for run in (run_of(text), run_of(text.replace(b"[", b""), "bob")):
        packed = packing.pack(frames.Publish(ROOM, 1, [run]))
        assert len(packed.page) < len(zstandard.compress(run.text)) + len(run.ids) / 10


def test_what_holds_a_credential_is_not_compressed():
    for frame in (
        frames.Open(ROOM, ["token" * 9] * 200, frames.LogPlace()),
        frames.Call(1, "settings", {"token": "t", "text": "t" * 9000}),
        frames.Reply(1, "t" * 9000),
    ):
        assert packing.pack(frame) is frame


@pytest.mark.parametrize("told", [True, False])
def test_a_page_that_would_expand_too_far_is_refused_unexpanded(told):
    page = frames.encode(frames.Publish(ROOM, 1, [run_of(b"x" * frames.MAX_FRAME + b"\n")]))
    small = zstandard.ZstdCompressor(write_content_size=told).compress(page)
    tracemalloc.start()
    try:
        with pytest.raises(TailroomError, match="at most 4,194,304 bytes"):
            unpacked(frames.Packed(small, 0))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_a_damaged_page_is_refused():
    rng, good = random.Random(1), packing.pack(PAGE)
    understated = bytearray(good.page)
    understated[6] //= 2
    for bad in (
        replace(good, check=good.check ^ 1),
        replace(good, page=bytes(understated)),
        replace(good, page=good.page[:-3]),
        replace(good, page=rng.randbytes(99)),
        replace(good, page=zstandard.compress(frames.encode(good))),
    ):
        with pytest.raises(TailroomError, match="not valid"):
            unpacked(bad)
