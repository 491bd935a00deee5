"""Attachments, from inside the real sandboxes."""

import os

import pytest
from blake3 import blake3

from tailroom.chat.attachments import Attachment
from tests.agents.support import chat_in
from tests.attachments.support import LARGE, attach, contents, copies, got, last_id, made
from tests.support.homes import arrives
from tests.support.sandboxes import claude, codex, inside, spare_folders


@pytest.mark.parametrize("sandbox", [codex, claude])
def test_a_shared_room(machines, sandbox):
    a, b = machines("a"), machines("b")
    file, box = a.host(), inside(b, sandbox)
    mirror = b.join(a.invite("chat", "bob"))
    attach(box, mirror, patch := made(box, "fix.patch"))
    assert contents(a.corrwait(file, "--as", "human")["files"]) == contents([patch])

    sent = [made(a, "shot.png"), made(a, "large.bin", LARGE)]
    attach(a, file, *sent, name="human")
    # Outside, the message has the relay's number, which a sandbox cannot look up.
    [missing] = b.corrwait(mirror, "--peek")["missing"]
    [message] = box.corrwait(mirror, "--messages")["messages"]
    assert contents(message["files"]) == contents(sent[:1])
    assert got(box, mirror, missing["get"].split()[-1], "-o", ".") == contents(sent)


def test_a_local_room(machines):
    home = machines("a")
    box = inside(home, codex)
    chat = chat_in(box)
    attach(home, chat, shot := made(home, "shot.png"), name="human")
    assert contents(box.corrwait(chat, "--as", "bob")["files"]) == contents([shot])
    attach(box, chat, patch := made(box, "fix.patch"), name="bob")
    [path] = home.corrwait(chat, "--as", "human")["files"]
    assert path.startswith(str(home.home)) and contents([path]) == contents([patch])


@pytest.mark.parametrize("linked", ["file", "folder"])
def test_a_link_in_place_of_the_bytes_publishes_nothing(machines, linked):
    a, b = machines("a"), machines("b")
    file, box = a.host(), inside(b, codex)
    mirror = b.join(a.invite("chat", "bob"), "--file", box.folder / "chat.md")
    data = made(b, "private/secret").read_bytes()
    claimed = Attachment("x", len(data), blake3(data).hexdigest())
    secret = (b.folder / "private/secret").rename(b.folder / "private" / claimed.id)
    box.corrwait(mirror, "--catchup")
    [spare] = spare_folders(b, mirror)
    if linked == "file":
        (spare / "attachments").mkdir()
        os.symlink(secret, spare / "attachments" / claimed.id)
    else:
        os.symlink(secret.parent, spare / "attachments")
    box.run("say", mirror, claimed.line)
    arrives(file, claimed.line)
    assert "never attached" in a.fails("get", file, last_id(a, file))
    assert copies(a.folder, data) == copies(b.home, data) == []

    b.run("forget", mirror, "--match", claimed.blake3)
    assert secret.read_bytes() == data
