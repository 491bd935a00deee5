"""A room with no relay and no background process, and what can be wrong with a file."""

import os
from pathlib import Path

import pytest

import tailroom
from tailroom.chat import attachments
from tailroom.errors import TailroomError
from tailroom.join.attachments import sources
from tailroom.state.attachment_store import AttachmentStore
from tests.agents.support import chat_in, mcp, stop
from tests.attachments.support import LARGE, attach, contents, copies, got, made
from tests.support.homes import arrives, content


def test_the_python_api(tmp_path):
    (chat := tmp_path / "chat.md").touch()
    (log := tmp_path / "-build.log").write_bytes(b"a\r\n\xff")
    ann, bob = tailroom.open_room(chat, "ann"), tailroom.open_room(chat, "bob")
    bob.say("ready")
    ann.say(attach=log, reply_to=ann.read(1)[0].id)
    log.write_bytes(b"later")
    [message] = bob.wait(0, on_mention=True).messages
    assert contents(message.files) == [b"a\r\n\xff"]
    assert bob.fetch(bob.get(message.id), tmp_path / "out") == [str(tmp_path / "out/_-build.log")]
    with pytest.raises(TailroomError, match="not a folder"):
        bob.fetch(message, log)


async def test_hooks_and_mcp_give_paths(local):
    chat, shot = chat_in(local), made(local, "shot 1.png")
    async with mcp(local) as call:
        await call("join", room="chat.md", name="ann")
        assert "folder" in await call("say", text="x", attach=["."], fails=True)
        os.symlink(made(local, ".ssh/id_rsa"), local.folder / "key")
        assert "hidden" in await call("say", text="x", attach=["key"], fails=True)
        await call("say", text="@bob", attach=["shot 1.png"])
        [path] = [each[2:] for each in stop(local, chat, "bob").split("\n") if each[:3] == "> /"]
        assert contents([path]) == contents([shot])

        local.run("say", chat, "--attach", shot, "@ann", "--as", "bob")
        number = local.json("read", chat)["messages"][-1]["id"]
        for told in (await call("wait"), await call("get", id=number), await call("read", n=1)):
            assert f"\n> {path}" in told


def test_what_is_no_file_is_refused_and_nothing_is_left(local):
    chat, good = chat_in(local), made(local, "good")
    os.mkfifo(local.folder / "fifo")
    with open(local.folder / "huge", "wb") as huge:
        huge.truncate(attachments.MAX_SIZE + 1)
    made(local, "home/secret.json")
    refusals = {
        ".": "it is a folder",
        "fifo": "a pipe or a device",
        "/dev/zero": "a pipe or a device",
        "absent": "No such file",
        "huge": "over the limit of 1 GiB",
        "home/secret.json": "credentials",
    }
    for path, why in refusals.items():
        assert why in local.fails("say", chat, "--attach", good, "--attach", path, "--as", "ann")
    assert "at most 32" in local.fails("say", chat, *["--attach", good] * 33, "--as", "ann")
    assert "--attach" in local.fails("say", chat, "--as", "ann", input="PNG\0\0")
    assert content(chat) == b"" and copies(local.home, good.read_bytes()) == []


@pytest.mark.parametrize("change", ["append", "overwrite", "truncate"])
def test_a_file_may_grow_while_it_is_read_but_not_change(tmp_path, monkeypatch, change):
    (path := tmp_path / "log").write_bytes(before := b"a" * (3 << 20))
    store = AttachmentStore(str(tmp_path / "store"))
    with sources.opened(path) as [source], open(path, "r+b", 0) as writer:
        read = source.file.read

        def read_and_change(size):
            data, source.file.read = read(size), read
            if change == "truncate":
                writer.truncate(2 << 20)
            else:
                writer.seek(len(before) if change == "append" else 0)
                writer.write(b"b" * len(before))
            return data

        source.file.read = read_and_change
        if change == "append":
            assert Path(store.path(sources.copy_into(store, [source])[0].id)).read_bytes() == before
        else:
            with pytest.raises(TailroomError, match="changed while it was read"):
                sources.copy_into(store, [source])
            assert os.listdir(store.folder) == []


def test_hosting_publishes_the_chats_files_and_not_those_of_a_former_chat(machines):
    a, b = machines("a"), machines("b")
    chat = chat_in(a)
    attach(a, chat, former := made(a, "former"), name="human")
    line = content(chat).decode().splitlines()[-1].strip()
    chat.write_text("")
    attach(a, chat, large := made(a, "large", LARGE), name="human")
    assert got(a, chat) == contents([large])

    mirror = b.join(a.invite(a.host(), "bob"))
    assert got(b, mirror) == contents([large])
    b.run("say", mirror, line)
    arrives(chat, "former")
    assert "never attached" in b.fails("get", mirror, b.json("read", mirror)["messages"][-1]["id"])
    assert copies(b.folder, former.read_bytes()) == []


def test_another_home_on_the_same_file_gets_it(machines):
    a, b = machines("a"), machines("b")
    (chat := a.folder / "chat.md").touch()
    attach(a, chat, sent := made(a, "shot.png"), name="ann")
    assert contents(b.corrwait(chat, "--as", "bob")["files"]) == contents([sent])
