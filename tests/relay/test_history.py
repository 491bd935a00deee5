"""The log in memory: pieces, pages, and posts at two relays on one store."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from tailroom.chat import grammar
from tailroom.protocol import lineid, tokens
from tailroom.protocol.frames import LogPlace
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, join_lines, roles_from
from tailroom.relay.rooms import history, paging, posting
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import Entry
from tailroom.relay.storage.sqlite import SqliteStore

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
ROOM = LiveRoom(None, "room", RoomConfig("chat", ".md", "human"), None)


def run_of(lines):
    text = "".join(f"{line}\n" for line in lines).encode()
    roles = roles_from(text, grammar.of())
    return Run(lineid.Numberer(IdSet()).assign(grammar.split(text), roles, ""), text, roles=roles)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=30), st.integers(1, 4), st.data())
def test_windows_read_as_the_whole_entry_does(lines, step, data):
    entry = Entry(LogPlace(len(lines)), run_of(lines), "ann", 0.0)
    whole, line = history.of_entry(ROOM, entry), data.draw(st.integers(1, len(lines)))

    def read(parts):
        return [message for part in parts for message in history.of_entry(ROOM, part)]

    later = read(paging.windows(entry, line, step))
    earlier = read(reversed(list(paging.windows(entry, line, step, backwards=True))))
    assert [m for m in later if m.id >= line] == [m for m in whole if m.id >= line]
    assert [m for m in earlier if m.id <= line] == [m for m in whole if m.id <= line]


def test_a_long_run_is_stored_in_pieces_that_rejoin():
    run = run_of(LINES * 2000)
    pieces = paging.pieces(run)
    entries = [
        Entry(LogPlace(), each, "", 0.0, continues=each is not pieces[-1]) for each in pieces
    ]
    assert len(pieces) > 4
    assert all(each.text.count(b"\n") == each.count == len(each.line_ids()) for each in pieces)
    assert all(each.roles[0] in b"HS" for each in pieces[1:])
    assert paging.rejoined(entries) == [run]


async def test_two_relays_keep_equal_posts_apart_and_a_client_id_once(tmp_path):
    store, token = SqliteStore(str(tmp_path / "db")), tokens.new_host()
    hubs = [Registry(store), Registry(store)]
    for registry in hubs:
        await registry.create(tokens.room_of(token), RoomConfig("chat", ".md", "human"))
    callers = [await registry.admit(token) for registry in hubs]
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
    registry = Registry(SqliteStore(str(tmp_path / "db")))
    room = await registry.create("room", RoomConfig("chat", ".md", "human"))
    run = run_of(["[10:00 ann] hunter2"])
    stones = Run(run.ids, join_lines(run.tombstones().values()), forget=True)
    await asyncio.gather(room.log.publish([run], "ann"), room.log.publish([stones], "human"))
    assert (await history.after(room, 0, 10)).messages == []
    await registry.close()
