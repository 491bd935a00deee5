"""A room follows its file, and no other file is ever taken for it."""

import asyncio
import shutil
import stat

import pytest

from tailroom.join.api.file_room import FileRoom
from tests.agents.support import mcp, member
from tests.support.homes import Pair, append, arrives, content, replace, said, until

FIRST = "[09:00 human] first"


class Hosted(Pair):
    """`a` hosts proj/docs/chat.md, and ann there has read it."""

    def __init__(self, machines, hosted_as=None):
        self.a, self.b, self._rounds = machines("a"), machines("b"), 0
        self.project = self.a.folder / "proj"
        self.file_a = self.project / "docs" / "chat.md"
        self.file_a.parent.mkdir(parents=True)
        self.file_a.write_text(f"# Chat\n{FIRST}\n")
        if hosted_as:
            (self.a.folder / hosted_as).symlink_to(self.file_a)
        self.a.host(hosted_as or self.file_a)
        self.file_b = self.b.join(self.a.invite("chat", "bob"))
        self.a.run("allow", "chat", "ann")
        self.a.corrwait(self.file_a, "--as", "ann", "--catchup")

    def goes_on_in(self, file, *lines):
        """Each line is there once, and ann's cursor has come along."""
        self.file_a = file
        self.flush()
        assert said(file) == said(self.file_b) == ["# Chat", FIRST, *lines]
        news = self.a.corrwait(file, "--as", "ann", "--catchup")["newContent"].splitlines()
        assert [line for line in news if "] flush " not in line] == list(lines)
        assert self.a.status(file)["room"] == "chat"

    def rooms(self):
        return {room["room"]: room for room in self.a.json("status")["rooms"]}

    def problem(self):
        return self.rooms()["chat"]["problem"] or ""


@pytest.mark.parametrize("noticed_by", ["the process", "up", "corrwait", "host"])
def test_a_room_follows_its_folder(machines, noticed_by):
    room = Hosted(machines)
    a = room.a
    if noticed_by != "the process":
        a.run("down")
    (a.folder / "far").mkdir()
    moved = room.project.rename(a.folder / ("proj2" if noticed_by == "up" else "far/proj2"))
    file = moved / "docs" / "chat.md"
    append(file, "[09:01 human] second\n")
    if noticed_by == "corrwait":
        news = a.corrwait(file, "--as", "ann", "--catchup", "--peek")["newContent"]
        assert news == "[09:01 human] second"
    elif noticed_by == "host":
        assert a.json("host", file)["room"] == "chat"
    a.run("up")
    room.goes_on_in(file, "[09:01 human] second")
    assert not room.project.exists()


def test_a_waiting_reader_and_a_sub_room_follow_too(machines):
    room = Hosted(machines)
    a, b = room.a, room.b
    a.run("sub", "chat", "plan", "--as", "ann")
    waiting = a.start_waiting(room.file_a, "ann")
    moved = room.project.rename(a.folder / "proj2") / "docs"
    until(lambda: room.rooms()["chat-plan"]["file"] == str(moved / "chat_sub_plan.md"))
    b.run("say", "chat", "hello")
    assert waiting()["newContent"].endswith("hello")
    b.run("say", "chat-plan", "aside")
    arrives(moved / "chat_sub_plan.md", "aside")

    assert a.json("move", "chat", "else/team.md")["file"] == str(a.folder / "else/team.md")
    assert not list(moved.iterdir())
    b.run("say", "chat-plan", "again")
    arrives(a.folder / "else/team_sub_plan.md", "again")
    assert len(said(a.folder / "else/team_sub_plan.md")) == 2
    [listed] = a.json("subs", "chat")["subs"]
    assert listed["file"] == str(a.folder / "else/team_sub_plan.md")
    assert a.corrwait("else/team.md", "--as", "eve")["reason"] == "REVOKED"


def test_a_new_project_at_the_path_that_a_room_has_left_is_another_room(machines):
    room = Hosted(machines)
    room.project.rename(room.a.folder / "proj2")
    until(lambda: "proj2" in room.rooms()["chat"]["file"])
    assert room.a.json("invite", room.file_a, "cy")["room"] == "chat"
    room.file_a.parent.mkdir(parents=True)
    assert room.a.json("host", room.file_a)["room"] == "chat-2"


def test_a_local_chat_takes_its_cursors_along(local):
    old = local.folder / "chat.md"
    old.write_text(f"{FIRST}\n")
    local.corrwait(old, "--as", "ann", "--catchup")
    append(old, "[09:01 human] unread\n")
    new = old.rename(local.folder / "team.md")
    local.run("move", old, new)
    assert local.corrwait(new, "--as", "ann")["newContent"] == "[09:01 human] unread"


@pytest.mark.parametrize("is_down", [False, True])
def test_a_renamed_file_names_move(machines, is_down):
    room = Hosted(machines)
    a = room.a
    if is_down:
        a.run("down")
    file = room.file_a.rename(room.file_a.with_name("team.md"))
    append(file, "[09:01 human] second\n")
    assert "tailroom move chat" in a.fails("say", file, "--as", "ann", "lost")
    assert "tailroom move chat" in a.run("doctor", file, check=False).stdout
    assert "tailroom move chat" in a.fails("host", file)
    assert a.json("move", "chat", file) == {"room": "chat", "file": str(file)}
    a.run("up")
    room.goes_on_in(file, "[09:01 human] second")
    assert file.with_name("team.md.access.json").exists()


def test_a_repointed_link_names_move_which_publishes_no_other_text_unasked(machines):
    room = Hosted(machines, hosted_as="link.md")
    a, link, other = room.a, room.a.folder / "link.md", room.a.folder / "other.md"
    other.write_text("[08:00 human] private\n")
    link.unlink(), link.symlink_to(other)
    assert "tailroom move chat" in a.run("say", link, "--as", "ann", "hi").stderr
    assert "tailroom move chat" in a.run("doctor", link, check=False).stdout
    assert "--merge" in a.fails("move", "chat", link)
    room.flush()
    assert b"private" not in content(room.file_b)
    a.run("move", "chat", link, "--merge")
    arrives(room.file_b, "private")


def test_a_home_and_a_project_that_were_copied_are_the_same_rooms(machines):
    room = Hosted(machines)
    room.a.run("down"), room.b.run("down")
    copies = machines("a2"), machines("b2")
    for old, new in zip((room.a, room.b), copies, strict=True):
        sockets = shutil.ignore_patterns("*.sock")
        shutil.copytree(old.folder, new.folder, dirs_exist_ok=True, ignore=sockets)
    room.a, room.b = copies
    file, room.file_b = room.a.folder / "proj/docs/chat.md", room.b.home / "rooms/chat.md"
    assert room.a.json("host", file)["room"] == "chat"
    room.b.run("up")
    room.goes_on_in(file)


@pytest.mark.parametrize("is_down", [False, True])
def test_another_project_at_the_same_path_is_left_alone(machines, is_down):
    room = Hosted(machines)
    a, text = room.a, "# Chat\n[10:00 human] another project's secret\n"
    if is_down:
        a.run("down")
    shutil.rmtree(room.project)
    room.file_a.parent.mkdir(parents=True)
    room.file_a.write_text(text)
    room.file_a.with_name("chat.md.access.json").write_text('{"agents": {}}')
    a.run("up")
    until(lambda: "nothing in it is published" in room.problem(), room.problem)
    room.b.run("say", "chat", "anyone?")
    room.b.settled(room.file_b)
    assert "tailroom leave chat" in a.fails("host", room.file_a)
    assert "tailroom move chat" in a.run("say", room.file_a, "--as", "human", "hi").stderr
    assert b"anyone" not in content(room.file_a)

    (a.folder / "chat.md").write_text(text)
    a.run("move", "chat", "again.md")
    arrives(a.folder / "again.md", "anyone?")
    room.file_a = a.folder / "again.md"
    room.flush()
    assert FIRST in said(room.file_a)
    assert b"secret" not in content(room.file_b) + content(room.file_a)


def test_the_same_chat_in_a_new_folder_at_the_same_path_goes_on(machines):
    room = Hosted(machines)
    shutil.copytree(room.project, room.a.folder / "backup")
    shutil.rmtree(room.project)
    until(lambda: "is gone" in room.problem(), room.problem)
    (room.a.folder / "backup").rename(room.project)
    room.goes_on_in(room.file_a)


@pytest.mark.parametrize("is_down", [False, True])
def test_a_link_in_place_of_the_chat_is_neither_published_nor_written(pair, is_down):
    notes = pair.a.folder / "notes.txt"
    notes.write_text("private\n")
    pair.flush()
    if is_down:
        pair.a.run("down")
    pair.file_a.unlink(), pair.file_a.symlink_to(notes)
    pair.a.run("up")
    until(lambda: "link" in (pair.a.status(pair.file_a)["problem"] or ""))
    pair.b.run("say", "chat", "hello")
    assert "link" in pair.a.fails("say", "chat", "--as", "human", "hi")
    pair.file_a.unlink()
    arrives(pair.file_a, "hello")
    pair.flush()
    assert notes.read_text() == "private\n"
    assert b"private" not in content(pair.file_b)


@pytest.mark.parametrize("how", ["deleted", "rotated", "rotated and made anew", "while down"])
def test_a_private_chat_comes_back_private(pair, how):
    pair.flush()
    pair.file_a.chmod(0o600)
    if how == "while down":
        pair.a.run("down")
    if how == "deleted":
        pair.file_a.unlink()
    else:
        pair.file_a.rename(pair.a.folder / "chat.md.1")
    if how == "rotated and made anew":
        append(pair.file_a, "[10:00 human] anew\n")
    pair.a.run("up")
    arrives(pair.file_a, "human] flush 1")
    assert stat.S_IMODE(pair.file_a.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"%PDF-1.7\n1 0 obj", bytes(range(1, 256))]
)
def test_a_binary_file_is_refused(local, data):
    file = local.folder / "x.png"
    file.write_bytes(data)
    for command in (["host", file, "--listen", "127.0.0.1:0"], ["bridge", file]):
        assert "binary" in local.fails(*command)
    assert file.read_bytes() == data
    assert not file.with_name("x.png.access.json").exists()


def test_hosting_a_local_chat_keeps_those_who_take_part(local):
    file = local.folder / "chat.md"
    file.write_text("[09:00 cy] by hand\n")
    local.corrwait(file, "--as", "ann", "--catchup")
    waiting = local.start_waiting(file, "ann")
    local.host()
    local.run("say", file, "--as", "cy", "still here")
    assert waiting()["reason"] == "WAKE"
    assert local.corrwait(file, "--as", "eve")["reason"] == "REVOKED"


@pytest.mark.parametrize("is_down", [False, True])
def test_what_a_denied_guest_wrote_stays_local_after_a_new_invite(pair, is_down):
    pair.flush()
    if is_down:
        pair.b.run("down")
    pair.a.run("deny", "chat", "bob")
    append(pair.file_b, "[10:00 bob] while out\n")
    pair.b.join(pair.a.invite("chat", "bob"))
    pair.flush()
    assert not said(pair.file_a)
    assert "while you were out of the room" in said(pair.file_b)[1]


def test_conflict_copies_are_known_in_any_language(pair):
    append(pair.file_a, f"{FIRST}\n")
    arrives(pair.file_b, FIRST)
    (pair.a.folder / ".dropbox").touch()

    def copy(mark, text):
        path = pair.a.folder / f"chat ({mark} 2027-01-04).md"
        path.write_text(text)
        return path

    kept = [
        copy("backup", f"{FIRST}\n[09:30 human] private\n"),
        copy("notes on the conflict", "[09:30 human] private\n"),
    ]
    marks = ["Copia en conflicto de Ann", "Ann の競合コピー", "käyttäjän Ann ristiriitainen kopio"]
    for n, mark in enumerate(marks):
        path = copy(mark, f"{FIRST}\n[09:01 human] lost {n}\n")
        until(lambda path=path: not path.exists(), "the copy to be taken in")
    pair.flush()
    assert sorted(said(pair.file_b)) == [FIRST, *(f"[09:01 human] lost {n}" for n in range(3))]
    assert all(path.exists() for path in kept)


def test_a_denial_while_the_share_is_away_writes_nothing_in_its_place_and_holds(machines):
    a, b = machines("a"), machines("b")
    (share := a.folder / "share").mkdir()
    append(share / "chat.md", f"{FIRST}\n")
    file = b.join(a.invite(a.host(share / "chat.md"), "bob"))
    a.run("down")
    share.rename(b.folder / "server")
    share.mkdir()
    a.run("deny", "chat", "bob")
    assert list(share.iterdir()) == []
    a.run("down")
    share.rmdir()
    (b.folder / "server").rename(share)
    a.run("up")
    until(lambda: b.corrwait(file, "--timeout", 0)["reason"] == "REVOKED")


def test_a_tail_follows_the_room(machines):
    room = Hosted(machines)
    with (shown := room.a.folder / "shown").open("w") as output:
        room.a.popen("tail", "chat", stdout=output)
    arrives(shown, "first")
    room.a.run("move", "chat", "else/team.md")
    room.b.run("say", "chat", "hello")
    arrives(shown, "hello")
    assert content(shown).count(b"first") == 1


def move(room, how):
    """Moves the chat, and does not wait for the background process to notice."""
    if how == "move":
        room.a.run("move", "chat", file := room.file_a.with_name("team.md"))
        return file
    # No search finds it there.
    (room.a.folder / "far").mkdir()
    return room.project.rename(room.a.folder / "far/proj2") / "docs/chat.md"


either_move = pytest.mark.parametrize("how", ["mv", "move"])


@either_move
def test_a_waiting_ask_follows_the_room(machines, how):
    room = Hosted(machines)
    asking = room.a.popen("ask", "chat", "@bob may I?", "--as", "ann", "--timeout", 30)
    arrives(room.file_b, "may I?")
    file = move(room, how)
    room.b.run("say", "chat", "@ann yes")
    assert asking.communicate(timeout=60)[0] == "bob: @ann yes\n"
    assert not room.a.corrwait(file, "--as", "ann", "--catchup")["woke"]


@either_move
async def test_an_agent_over_mcp_follows_the_room(machines, how):
    room = Hosted(machines)
    async with mcp(room.a) as call:
        await call("join", room="chat", name="ann")
        waiting = asyncio.create_task(call("wait"))
        await asyncio.to_thread(until, lambda: member(room.a, "chat", "ann")["listening"])
        move(room, how)
        room.b.run("say", "chat", "hello")
        assert "hello" in await waiting
        assert "Posted" in await call("say", text="still here")
    arrives(room.file_b, "still here")


@either_move
def test_a_programs_loop_follows_the_room(machines, monkeypatch, how):
    room = Hosted(machines)
    monkeypatch.setenv("TAILROOM_HOME", str(room.a.home))
    news = FileRoom("chat", "ann").listen()
    room.b.run("say", "chat", "one")
    assert next(news).text == "one"
    append(room.file_b, "[09:02 bob] two\n")
    move(room, how)
    assert next(news).text == "two"


def test_corrwait_on_a_copy_at_the_old_path_warns_as_say_does(machines):
    room = Hosted(machines)
    a, backup = room.a, room.project.rename(room.a.folder / "proj.bak")
    until(lambda: "proj.bak" in room.rooms()["chat"]["file"])
    shutil.copytree(backup, room.project)
    [warning] = a.corrwait(room.file_a, "--as", "ann", "--write", "hi")["warnings"]
    assert "tailroom move chat" in warning
    a.corrwait(room.file_a, "--as", "ann", "--skip")
    for flags in (["--timeout", 0.1], ["--catchup"]):
        assert a.corrwait(room.file_a, "--as", "ann", *flags)["warnings"] == [warning]
        assert "warnings" not in a.corrwait("chat", "--as", "ann", *flags)


def test_a_waiting_reader_leaves_the_file_that_was_restored_at_the_old_path(pair):
    pair.a.run("allow", "chat", "ann")
    pair.flush()
    pair.a.corrwait(pair.file_a, "--as", "ann", "--catchup")
    waiting = pair.a.start_waiting(pair.file_a, "ann")
    new = pair.file_a.rename(pair.file_a.with_name("team.md"))
    arrives(pair.file_a, "human] flush 1")
    pair.a.run("move", "chat", new)
    append(pair.file_b, "[10:00 bob] after\n")
    assert waiting()["newContent"] == "[10:00 bob] after"


def test_what_is_said_between_a_rename_and_the_move_comes_along(machines):
    room, new = Hosted(machines), "[09:02 human] written at the new path"
    moved = room.file_a.rename(room.project / "chat.md")
    append(room.file_b, (meanwhile := "[09:01 bob] do not deploy") + "\n")
    arrives(room.file_a, meanwhile + "\n")
    append(moved, new + "\n")
    room.a.run("move", "chat", moved)
    room.file_a = moved
    room.flush()
    assert said(moved) == ["# Chat", FIRST, new, meanwhile]
    assert sorted(said(room.file_b)) == sorted(said(moved))


def test_a_room_with_no_headers_moves_to_its_copy_and_to_no_other_log(machines):
    a, log = machines("a"), "# Log\n- nested lists work\n- the migration is ready\n"
    copy, other = a.folder / "copy.md", a.folder / "other.md"
    (a.folder / "chat.md").write_text(log)
    append(a.host(), "[09:01 human] the docs fail to build\n")
    copy.write_text(log + "- export is slower\n")
    other.write_text("# Log\n- salaries are in the vault\n")
    assert "--merge" in a.fails("move", "chat", other)
    a.run("move", "chat", copy)
    arrives(copy, "[09:01 human] the docs fail to build\n")


@pytest.mark.parametrize("how", [shutil.move, shutil.copy])
def test_a_move_to_an_older_file_takes_no_edit_back(machines, how):
    room, edited = Hosted(machines), FIRST + ", corrected"
    append(room.file_a, "[09:01 human] second\n")
    room.flush()
    how(room.file_a, other := room.project / "team.md")
    arrives(room.file_a, "second")
    replace(room.file_a, room.file_a.read_text().replace(FIRST, edited))
    arrives(room.file_b, edited)
    room.a.run("move", "chat", other)
    room.file_a = other
    room.flush()
    for home in (room.a, room.b):
        shown = home.run("read", "chat").stdout.splitlines()
        assert [line for line in shown if "first" in line or "notice" in line] == [edited]
