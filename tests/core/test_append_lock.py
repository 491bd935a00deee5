"""The lock that keeps writers apart where a file system only emulates appending."""

import os

import pytest

from tailroom.platform import appending, disk, locks
from tests.support.homes import append, arrives, content, said, until


@pytest.fixture
def hold():
    """Takes a file's append lock, and returns a function that frees it."""
    opened = []

    def take(file):
        opened.append(fd := disk.open_file(str(file), disk.APPENDING))
        until(lambda: locks.lock_byte(fd, locks.APPEND_BYTE), "the lock")
        return lambda: locks.unlock_byte(fd, locks.APPEND_BYTE)

    yield take
    for fd in opened:
        os.close(fd)


def test_it_holds_against_this_process_and_outlasts_other_descriptors(tmp_path, hold):
    append(chat := tmp_path / "chat.md", "")
    hold(chat)
    content(chat)
    fd = disk.open_file(str(chat), disk.APPENDING)
    with pytest.raises(BlockingIOError, match="keeps it locked"):
        appending.append(fd, b"line\n", wait=False)
    os.close(fd)
    assert not content(chat)


def test_a_bridge_keeps_what_arrives_until_it_gets_the_lock(pair, hold):
    free = hold(pair.file_a)
    append(pair.file_b, "[10:00 bob] held back\n")
    pair.b.settled(pair.file_b)
    until(lambda: pair.a.status(pair.file_a)["healing"], "the line to be owed")
    append(pair.file_a, "[10:01 human] meanwhile\n")
    arrives(pair.file_b, "meanwhile")
    assert said(pair.file_a) == ["[10:01 human] meanwhile"]
    free()
    pair.flush()
    assert said(pair.file_a) == ["[10:01 human] meanwhile", "[10:00 bob] held back"]
