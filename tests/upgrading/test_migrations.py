"""Steps run in order and all at once, and a newer format is refused and left as it is."""

import asyncio
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tailroom.bridge.mirror.ledger import Kind, Ledger, is_damage
from tailroom.errors import TailroomError
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run
from tailroom.relay.storage.databases import open_store
from tailroom.state import home, migrations
from tailroom.state.migrations import Database, Document
from tests.support.homes import append, arrives, content, until
from tests.support.relays import RelayProcess

TRAIL = Document(lambda data: data["trail"].append(2), lambda data: data["trail"].append(3))
# Neither can run twice, nor the second before the first.
STEPS = (
    "CREATE TABLE trail (step text); INSERT INTO trail VALUES ('a;b')",
    "ALTER TABLE trail ADD COLUMN later integer; UPDATE trail SET later = 3",
)
NEWER = "written by a newer tailroom"


def add_steps(monkeypatch, name, *steps):
    monkeypatch.setattr(migrations, name, Database(*getattr(migrations, name).steps, *steps))


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize(("version", "trail"), [(1, [2, 3]), (2, [3]), (3, [])])
def test_a_home_file_takes_the_steps_that_it_lacks(monkeypatch, version, trail):
    monkeypatch.setitem(migrations.HOME_FILES, "readers/*.json", TRAIL)
    # A reader's name may be that of another kind of file.
    path = home.make(home.path("files", "0", "readers")) + "/room.json"
    home.replace_file(path, json.dumps({"trail": [], "version": version}).encode())
    assert home.load(path) == {"trail": trail}
    home.save(path, home.load(path))
    assert json.loads(content(path)) == {"trail": trail, "version": 3}


@pytest.mark.parametrize("version", [0, -1, "1", None, 0.5])
def test_a_version_that_is_none_is_damage(version):
    path = home.make(home.root()) + "/web.json"
    home.replace_file(path, json.dumps({"port": 1, "version": version}).encode())
    with pytest.raises(TailroomError, match="is damaged"):
        home.load(path)
    assert home.load_cache(path) == {}


@pytest.mark.parametrize("pattern", migrations.HOME_FILES)
def test_a_newer_home_file_is_neither_read_nor_replaced(pattern):
    folder, _, name = pattern.replace("*", "bob").rpartition("/")
    path = f"{home.make(home.path(folder))}/{name}"
    assert migrations.of_home_file(path) is migrations.HOME_FILES[pattern]
    stored = json.dumps({"version": migrations.HOME_FILES[pattern].version + 1}).encode()
    home.replace_file(path, stored)
    for use in (home.load, home.load_cache, lambda path: home.save(path, {})):
        with pytest.raises(TailroomError, match=NEWER):
            use(path)
    assert content(path) == stored


def test_corrwait_leaves_a_newer_cursor_alone(local):
    chat = local.folder / "chat.md"
    append(chat, "[10:00 human] @bob one\n")
    local.run("allow", chat, "bob")
    local.corrwait(chat, "--as", "bob", "--catchup")
    [cursor] = local.home.glob("files/*/readers/bob.json")
    cursor.write_text(stored := json.dumps(json.loads(content(cursor)) | {"version": 99}))
    answer = local.corrwait(chat, "--as", "bob", "--catchup")
    assert answer["reason"] == "ERROR" and NEWER in str(answer)
    assert cursor.read_text() == stored


def test_a_ledger_is_upgraded_wholly_or_not_at_all(tmp_path, monkeypatch):
    path, run = str(tmp_path / "ledger"), Run(bytes(ID_SIZE), b"unsent\n")
    with closing(Ledger(path)) as ledger:
        ledger.add(run, Kind.SHARED, send=True)
    with monkeypatch.context() as patch:
        add_steps(patch, "LEDGER", *STEPS, "DROP TABLE absent")
        with pytest.raises(TailroomError, match="could not be upgraded") as caught:
            Ledger(path)
        assert not is_damage(caught.value)
    add_steps(monkeypatch, "LEDGER", *STEPS, lambda db: db.execute("UPDATE trail SET later = 4"))
    for _ in range(2):
        with closing(Ledger(path)) as ledger:
            assert [row.run for row in ledger.unsent()] == [run]
    assert sql(path, "SELECT * FROM trail") == [("a;b", 4)]


def test_a_newer_ledger_keeps_its_unsent_lines(pair):
    a, b = pair.a, pair.b
    a.run("down")
    append(pair.file_b, "[10:00 bob] unsent\n")
    until(lambda: b.status(pair.file_b)["pending"] == 1)
    b.run("down")
    pair.file_b.write_text("")
    [ledger] = b.home.glob("files/*/ledger.db")
    sql(ledger, "PRAGMA user_version = 99")
    stored = content(ledger)
    b.run("up")
    assert NEWER in b.status(pair.file_b)["problem"]
    b.run("down")
    assert content(ledger) == stored
    sql(ledger, f"PRAGMA user_version = {migrations.LEDGER.version}")
    a.run("up"), b.run("up")
    arrives(pair.file_a, "bob] unsent")


def test_sqlite_stores_that_open_together_upgrade_once(tmp_path, monkeypatch):
    async def open_and_close():
        await (await open_store(str(tmp_path), "")).close()

    asyncio.run(open_and_close())
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        add_steps(patch, "SQLITE_RELAY", *STEPS)
        list(pool.map(asyncio.run, [open_and_close() for _ in range(4)]))
    assert sql(tmp_path / "relay.db", "SELECT * FROM trail") == [("a;b", 3)]
    stored = content(tmp_path / "relay.db")
    with pytest.raises(TailroomError, match=NEWER):
        asyncio.run(open_and_close())
    assert content(tmp_path / "relay.db") == stored


async def test_postgres_stores_that_open_together_upgrade_once(postgres, monkeypatch):
    async def open_and_close():
        await (await open_store("", url)).close()

    url = postgres.new_database()
    await open_and_close()
    with monkeypatch.context() as patch:
        add_steps(patch, "POSTGRES_RELAY", *STEPS, "DROP TABLE absent")
        with pytest.raises(TailroomError, match="absent"):
            await open_and_close()
    with monkeypatch.context() as patch:
        add_steps(patch, "POSTGRES_RELAY", *STEPS)
        await asyncio.gather(*(open_and_close() for _ in range(4)))
    assert postgres.sql(url, "SELECT * FROM trail") == "a;b|3"
    with pytest.raises(TailroomError, match=NEWER):
        await open_and_close()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.outside)])
def url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""


async def test_a_relays_documents_are_upgraded_as_they_are_read(tmp_path, url, monkeypatch):
    store = await open_store(str(tmp_path), url)
    await store.update("room/1", lambda _: b'{"trail":[],"version":1}')
    with monkeypatch.context() as patch:
        patch.setitem(migrations.RELAY_DOCUMENTS, "room/*", TRAIL)
        upgraded = b'{"trail":[2,3],"version":3}'
        assert await store.get("room/1") == upgraded
        assert await store.scan("room/") == [("room/1", upgraded)]
        await store.update("room/1", lambda old: old.replace(b"3]", b"3,4]"))

        patch.setitem(migrations.RELAY_DOCUMENTS, "room/*", Document())
        for call in (store.get("room/1"), store.scan(""), store.update("room/1", lambda _: None)):
            with pytest.raises(TailroomError, match=NEWER):
                await call
        patch.setitem(migrations.RELAY_DOCUMENTS, "room/*", TRAIL)
        assert await store.get("room/1") == b'{"trail":[2,3,4],"version":3}'
    await store.close()


def test_a_newer_backup_replaces_nothing(machines):
    relay, backup = RelayProcess(machines("relay")), machines.folder / "backup"
    relay.admin("backup", backup)
    relay.stop()
    sql(backup, "PRAGMA user_version = 99")
    stored = content(relay.data / "relay.db")
    error = relay.home.fails("admin", "restore", backup, "--data", relay.data, "--force")
    assert f"{backup} was {NEWER}" in error
    assert content(relay.data / "relay.db") == stored
