"""What every store must do, on SQLite and on PostgreSQL."""

import asyncio

import pytest
from msgspec.structs import replace

from tailroom.protocol.frames import LogPlace
from tailroom.protocol.run import Run
from tailroom.relay.storage.base import Entry
from tailroom.relay.storage.databases import open_store


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.outside)])
async def connect(request, tmp_path):
    """Opens one database as often as it is called."""
    shared = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if shared else ""
    opened = []

    async def connect():
        opened.append(await open_store(str(tmp_path), url))
        return opened[-1]

    yield connect
    for store in opened:
        await store.close()


@pytest.fixture
async def store(connect):
    return await connect()


def entry(after, count=1, text=b"line\n"):
    ids = b"".join((after + index + 1).to_bytes(12) for index in range(count))
    return Entry(LogPlace(after + count, 2**63 - 1 - after), Run(ids, text * count), "ann", 1.5)


async def test_documents_are_made_changed_and_deleted(store):
    assert await store.get("a") is None
    assert await store.update("a", lambda old: old or b"\x00\xff") == b"\x00\xff"
    assert await store.update("a", lambda old: old + b"!") == b"\x00\xff!"
    assert await store.update("empty", lambda _: b"") == b""
    assert [await store.get("a"), await store.get("empty")] == [b"\x00\xff!", b""]
    assert await store.update("a", lambda _: None) is None
    assert await store.get("a") is None


async def test_a_change_that_raises_stores_nothing(store):
    await store.update("a", lambda _: b"kept")
    with pytest.raises(ZeroDivisionError):
        await store.update("a", lambda _: 1 / 0)
    assert await store.update("a", lambda old: old) == b"kept"


async def test_keys_are_plain_text_and_scans_are_in_order(store):
    keys = ["r/%", "r/'; --", "r/B", "r/_", "r/a", "r/a\x00b", "r/é", "r/💬"]
    for key in ["r", "r0", "R/a", *reversed(keys)]:
        await store.update(key, lambda _, key=key: key.encode())
    assert await store.scan("r/") == [(key, key.encode()) for key in keys]
    assert await store.scan("r/%") == [("r/%", b"r/%")]
    assert await store.get("r/" + "long" * 10000) is None


async def test_racing_updates_all_count(connect):
    stores = [await connect(), await connect()]

    def count(old):
        return b"%d" % (int(old or 0) + 1)

    await asyncio.gather(*(store.update("n", count) for store in stores * 20))
    assert await stores[0].get("n") == b"40"


async def test_a_log_grows_only_at_its_end(store):
    assert await store.ids("r") == (b"", LogPlace())
    assert not await store.append("r", [entry(1)])
    log = [entry(0, 2), replace(entry(2, text=b"\x00\xff\r\n"), meta={"client_id": "1"})]
    assert await store.append("r", log)
    assert not await store.append("r", [entry(2), entry(3)])
    assert not await store.append("r", [entry(4)])
    assert await store.append("other", [entry(0)])
    assert await store.read("r", 0, 1 << 20) == log
    assert await store.ids("r") == (log[0].run.ids + log[1].run.ids, log[1].cursor)


async def test_pages_are_bounded_by_size(store):
    log = [entry(after, 2) for after in range(0, 20, 2)]
    size = log[0].run.size
    await store.append("r", log)
    assert await store.read("r", 0, 1) == log[:1]
    assert await store.read("r", 3, 2 * size) == log[1:3]
    assert await store.read("r", 4, 2 * size + 1) == log[2:5]
    assert await store.read("r", 20, size) == []
    assert await store.read_back("r", 2**63 - 1, 2 * size) == log[-2:]
    assert await store.read_back("r", 6, 1 << 20) == log[:2]
    assert await store.read_back("r", 2, size) == []


async def test_racing_writers_leave_no_gap_and_no_overlap(connect):
    async def write(store, text):
        for _ in range(20):
            while not await store.append("r", [entry((await store.ids("r"))[1].seq, 2, text)]):
                pass

    one, other = await connect(), await connect()
    await asyncio.gather(write(one, b"one\n"), write(other, b"other\n"))
    log = await one.read("r", 0, 1 << 20)
    assert [each.first for each in log] == list(range(1, 81, 2))
    assert sum(each.run.text == b"one\none\n" for each in log) == 20


async def test_rewriting_and_dropping_reach_one_room(connect):
    store, log = await connect(), [entry(0, text=b"secret\n"), entry(1)]
    for room in ("r", "other"):
        await store.append(room, log)
    await store.rewrite("r", [entry(0, text=b"gone\n")])
    again = await connect()
    assert await again.read("r", 0, 1 << 20) == [entry(0, text=b"gone\n"), log[1]]
    await store.drop("r")
    assert await again.ids("r") == (b"", LogPlace())
    assert await again.read("other", 0, 1 << 20) == log
    assert await again.append("r", [entry(0)])
