"""The log in memory: pieces, pages, and posts at two relays on one store."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from tailroom import lineid, tokens
from tailroom.chat import grammar
from tailroom.idset import IdSet
from tailroom.relay import cutting, history, posting
from tailroom.relay.charter import Charter
from tailroom.relay.hub import Hub
from tailroom.relay.room import Room
from tailroom.relay.sqlite_store import SqliteStore
from tailroom.relay.store import Entry
from tailroom.wire import Cursor, Run, join_lines

LINES = [
    "[10:00 ann] hi",
    "[10:00 bob] ```",
    "  more",
    "bare",
    "",
    "```",
    "---",
    "## Round 1 — ann → bob",
    "## @ann · 09:38 PM",
    "[A] initials",
    "[X] checkbox",
]
ROOM = Room(None, "room", Charter("chat", ".md", "human"), None)


def run_of(lines):
    text = "".join(f"{line}\n" for line in lines).encode()
    plain = grammar.split(text)
    return Run(lineid.Numberer(IdSet()).assign(plain, grammar.find_heads(plain), ""), text)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=30), st.integers(1, 4), st.data())
def test_windows_read_as_the_whole_entry_does(lines, step, data):
    entry = Entry(Cursor(len(lines)), run_of(lines), "ann", 0.0)
    whole, line = history.of_entry(ROOM, entry), data.draw(st.integers(1, len(lines)))

    def read(parts):
        return [message for part in parts for message in history.of_entry(ROOM, part)]

    later = read(cutting.windows(entry, line, step))
    earlier = read(reversed(list(cutting.windows(entry, line, step, backwards=True))))
    assert [m for m in later if m.id >= line] == [m for m in whole if m.id >= line]
    assert [m for m in earlier if m.id <= line] == [m for m in whole if m.id <= line]


def test_a_long_run_is_stored_in_pieces_that_rejoin():
    run = run_of(LINES * 2000)
    pieces = cutting.pieces(run)
    entries = [Entry(Cursor(), each, "", 0.0, continues=each is not pieces[-1]) for each in pieces]
    assert len(pieces) > 4
    assert cutting.rejoined(entries) == [run]


async def test_two_relays_keep_equal_posts_apart_and_a_client_id_once(tmp_path):
    store, token = SqliteStore(str(tmp_path / "db")), tokens.new_host()
    hubs = [Hub(store), Hub(store)]
    for hub in hubs:
        await hub.create(tokens.room_of(token), Charter("chat", ".md", "human"))
    callers = [await hub.admit(token) for hub in hubs]
    for n in range(5):
        await asyncio.gather(*(posting.post(caller, "same") for caller in callers))
        one, other = await asyncio.gather(*(posting.post(c, "once", f"id{n}") for c in callers))
        assert one[0] == other[0]
        assert one[1] != other[1]
    await callers[0].room.log.refresh()
    found = (await history.after(callers[0].room, 0, 100)).messages
    assert [message.text for message in found] == ["same", "same", "once"] * 5
    assert len({message.line_ids for message in found}) == 15
    await store.close()


async def test_a_line_is_forgotten_even_if_it_is_still_queued(tmp_path):
    hub = Hub(SqliteStore(str(tmp_path / "db")))
    room = await hub.create("room", Charter("chat", ".md", "human"))
    run = run_of(["[10:00 ann] hunter2"])
    stones = Run(run.ids, join_lines(run.tombstones().values()), forget=True)
    await asyncio.gather(room.log.publish([run], "ann"), room.log.publish([stones], "human"))
    assert (await history.after(room, 0, 10)).messages == []
    await hub.close()
