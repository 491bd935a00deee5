import json
from pathlib import Path

import pytest

from tailroom.errors import TailroomError
from tailroom.files import subroom_list
from tailroom.join.subrooms import manage
from tailroom.protocol import calls
from tests.support.homes import append, arrives, content, until
from tests.support.relays import relay_call


def listed(chat, label, status="active"):
    """The sub-room's file, once the sidecar has it."""

    def found():
        entries = subroom_list.load(str(chat))
        return [each for each in entries if (each["id"], each["status"]) == (label, status)]

    return Path(until(found, lambda: subroom_list.load(str(chat)))[0]["file"])


def test_a_local_sub_room_needs_no_process_and_follows_its_parents_list(local):
    chat = local.folder / "plan.md"
    chat.touch()
    local.run("allow", chat, "ann")
    sub = local.json("sub", chat, "Device", "link", "--as", "ann")
    assert sub["file"] == str(local.folder / "plan_sub_device-link.md")
    assert b"ann] opened [[sub:device-link]]: Device link\n" in content(chat)
    (entry,) = json.loads(content(f"{chat}.subs.json"))["subs"]
    assert entry.keys() == {"id", "file", "topic", "participants", "openedAt", "openedBy", "status"}

    assert "not allowed" in local.fails("say", sub["file"], "hi", "--as", "bob")
    local.run("allow", sub["file"], "bob")
    local.run("deny", chat, "ann")
    assert local.corrwait(sub["file"], "--as", "ann", "--timeout", 5)["reason"] == "REVOKED"

    waiting = local.start_waiting(sub["file"], "bob")
    local.run("close", sub["file"], "use", "QR codes", "--as", "bob")
    assert waiting()["reason"] == "END"
    assert content(chat).endswith(b"bob] closed [[sub:device-link]]: use QR codes\n")
    (entry,) = local.json("subs", chat)["subs"]
    assert entry["status"] == "closed" and entry["closedAt"]
    assert not (local.home / "process.lock").exists()


def test_topics_make_safe_and_distinct_files(tmp_path):
    chat = tmp_path / "room" / "chat.md"
    chat.parent.mkdir()
    chat.touch()

    def opened(topic):
        return Path(manage.open_sub(str(chat), "ann", topic)[0]["file"])

    files = [opened(topic) for topic in ("../../x", "数据库", "迁移", "auth")]
    assert len(set(files)) == 4 and {file.parent for file in files} == {chat.parent}
    assert opened("AUTH") == files[-1]
    manage.close_sub(str(chat), "ann", "auth", "")
    assert opened("auth").name == "chat_sub_auth-2.md"
    for topic in (" ", "x" * 81, "a\x1b[2J"):
        with pytest.raises(TailroomError, match="topic"):
            opened(topic)
    with pytest.raises(TailroomError, match="already closed"):
        manage.close_sub(str(chat), "ann", "auth", "")
    Path(f"{chat}.subs.json").write_text('{"subs": [3]}')
    with pytest.raises(TailroomError, match="damaged"):
        opened("more")


def test_a_guests_sub_room_appears_everywhere_follows_seats_and_closes(pair, machines):
    a, b = pair.a, pair.b
    sub_b = Path(b.json("sub", "chat", "auth")["file"])
    append(sub_b, "[10:00 bob] first\n")
    sub_a = listed(pair.file_a, "auth")
    arrives(sub_a, "[10:00 bob] first\n")
    arrives(pair.file_a, "bob] opened [[sub:auth]]\n")

    late = machines("c")
    sub_c = listed(late.join(a.invite("chat", "cy", "--read-only")), "auth")
    arrives(sub_c, "[10:00 bob] first\n")
    assert "read-only" in late.fails("sub", "chat", "mine")

    waiting = b.start_waiting(sub_b, "bob")
    a.run("deny", "chat", "bob")
    assert waiting()["reason"] == "REVOKED"
    append(sub_a, "[10:01 human] while bob is out\n")
    arrives(sub_c, "while bob is out")
    assert b"while bob is out" not in content(sub_b)
    b.join(a.invite("chat", "bob"))
    arrives(sub_b, "while bob is out")

    append(sub_b, "[10:02 bob] last word\n")
    b.run("close", "chat", "auth", "we keep the tokens")
    arrives(pair.file_a, "bob] closed [[sub:auth]]: we keep the tokens\n")
    until(Path(f"{sub_c}.end").exists)
    assert content(sub_c).endswith(b"last word\n")
    assert listed(pair.file_a, "auth", "closed") == sub_a
    assert not Path(f"{pair.file_a}.end").exists()


def test_a_peer_cannot_choose_a_path_or_have_a_file_published(pair):
    private = pair.file_a.with_name("chat_sub_notes.md")
    private.write_text("private notes\n")
    entry = {"id": "notes", "file": str(private), "status": "active"}
    Path(f"{pair.file_a}.subs.json").write_text(json.dumps({"subs": [entry]}))
    for label in ("notes", "../../out"):
        relay_call(pair.b, pair.file_b, calls.AnnounceSub(label, "t", "human", closed=False))
    assert listed(pair.file_a, "out") == pair.file_a.with_name("chat_sub_out.md")
    assert subroom_list.load(str(pair.file_a))[-1]["openedBy"] == "bob"
    mirror = listed(pair.file_a, "notes")
    append(mirror, "[10:00 human] public\n")
    arrives(listed(pair.file_b, "notes"), "public")
    assert content(listed(pair.file_b, "notes")) == b"[10:00 human] public\n"
    assert private.read_text() == "private notes\n"

    # Whoever runs a relay can put anything in its list.
    sub = {"topic": "t", "by": "x", "opened": ""}
    changes = {"subs": {"../../up": sub, "/abs": sub, "fine": sub}}
    relay_call(pair.a, pair.file_a, calls.Settings(changes))
    listed(pair.file_b, "fine")
    assert [each["id"] for each in subroom_list.load(str(pair.file_b))] == ["notes", "out", "fine"]


def test_sub_rooms_from_before_hosting_or_from_an_outage_catch_up(machines):
    a, b = machines("a"), machines("b")
    chat = a.folder / "chat.md"
    chat.touch()
    append(a.json("sub", chat, "early", "--as", "human")["file"], "[09:00 human] before\n")
    a.host()
    mirror = b.join(a.invite("chat", "bob"))
    arrives(listed(mirror, "early"), "[09:00 human] before\n")

    b.run("down")
    opened = b.json("sub", "chat", "offline")
    assert "next reached" in opened["warnings"][0]
    b.run("say", opened["room"], "written offline")
    b.run("close", "chat", "early")
    b.run("up")
    arrives(listed(chat, "offline"), "bob] written offline\n")
    listed(chat, "early", "closed")
