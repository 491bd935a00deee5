"""A disk with no room for a file."""

from tests.attachments.support import LARGE, attach, last_id, made
from tests.healing.test_crashes import SmallDisk
from tests.support.homes import Machines, append, arrives, content


def test_the_senders_and_the_readers(tmp_path):
    with SmallDisk(tmp_path / "b/home/files") as disk, Machines(tmp_path) as machines:
        a, b = (machines(name, prefix=disk.enter) for name in "ab")
        file = a.host()
        mirror = b.join(a.invite(file, "bob"))
        assert "No space left" in b.fails("say", mirror, "--attach", made(b, "up.bin", LARGE))
        attach(a, file, made(a, "down.bin", LARGE), name="human")
        arrives(mirror, "down.bin")
        assert "has no room for it" in b.fails("get", mirror, last_id(b, mirror))
        append(mirror, "[10:00 bob] the chat goes on\n")
        arrives(file, "goes on")
        assert b"up.bin" not in content(file)


def test_the_relays(tmp_path):
    with SmallDisk(tmp_path / "a/home/relay") as disk, Machines(tmp_path) as machines:
        a, b = (machines(name, prefix=disk.enter) for name in "ab")
        file = a.host()
        mirror = b.join(a.invite(file, "bob"))
        [warning] = attach(b, mirror, made(b, "up.bin", 8_000_000))["warnings"]
        assert "up.bin was not sent" in warning and "no room" in warning
        arrives(mirror, "@bob the file `up.bin` was not sent")
        append(mirror, "[10:00 bob] the chat goes on\n")
        arrives(file, "goes on")
