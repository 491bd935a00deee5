"""A ledger that was open when its machine went down."""

import shutil
import sqlite3
import time
from contextlib import closing

import msgspec
import pytest

from tailroom.bridge.mirror.ledger import Ledger, is_damage
from tests.support.homes import append, arrives, content, said, until


def reboot(home):
    """The ledger was last opened in another boot."""
    [ledger] = home.home.glob("files/*/ledger.db")
    with closing(sqlite3.connect(ledger, isolation_level=None)) as db:
        earlier = msgspec.msgpack.encode("an earlier boot")
        changed = db.execute("UPDATE facts SET value = ? WHERE name = 'open_in_boot'", (earlier,))
        assert changed.rowcount == 1


def test_unsent_lines_outlast_it_though_the_file_lost_them(pair):
    pair.flush()
    pair.a.run("down")
    before = content(pair.file_b)
    append(pair.file_b, "[10:00 bob] unsent\n")
    until(lambda: pair.b.status(pair.file_b)["pending"] == 1)
    pair.b.kill()
    reboot(pair.b)
    pair.file_b.write_bytes(before)
    pair.a.run("up"), pair.b.run("up")
    arrives(pair.file_b, "unsent")
    pair.flush()
    assert said(pair.file_a) == said(pair.file_b) == ["[10:00 bob] unsent"]


@pytest.mark.parametrize("side", ["a", "b"])
def test_a_ledger_that_lost_its_last_writes_doubles_nothing(pair, side):
    home = getattr(pair, side)
    pair.flush()
    home.kill()
    reboot(home)
    [ledger] = home.home.glob("files/*/ledger.db")
    older = shutil.copy(ledger, home.folder)
    home.run("up")
    append(pair.file_a, "[10:00 human] one\nbare\n")
    arrives(pair.file_b, "bare")
    append(pair.file_b, "[10:01 bob] two\nbare\n")
    pair.flush()
    expected = said(pair.file_a), said(pair.file_b)
    home.run("down")
    shutil.copy(older, ledger)
    home.run("up")
    pair.flush()
    assert (said(pair.file_a), said(pair.file_b)) == expected


def test_setting_the_clock_is_no_reboot(tmp_path, monkeypatch):
    ledger = Ledger(str(tmp_path / "ledger"))
    ledger.set("inode", 7)
    ledger.abandon()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600)
    with closing(Ledger(str(tmp_path / "ledger"))) as ledger:
        assert ledger.get("inode") == 7


def test_a_ledger_is_not_blamed_for_how_it_was_used(tmp_path):
    ledger = Ledger(str(tmp_path / "ledger"))
    with pytest.raises(sqlite3.Error) as nested, ledger.transaction(), ledger.transaction():
        pass
    ledger.close()
    with pytest.raises(sqlite3.Error) as closed:
        ledger.last_row()
    assert not is_damage(nested.value) and not is_damage(closed.value)


def test_tables_that_are_not_the_ledgers_are_damage(tmp_path):
    Ledger(path := str(tmp_path / "ledger")).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("ALTER TABLE unsent RENAME COLUMN lines TO lin3s")
    with pytest.raises(sqlite3.Error) as caught:
        Ledger(path)
    assert is_damage(caught.value)
