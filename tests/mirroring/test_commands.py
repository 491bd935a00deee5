"""Hosting, joining, and the background process."""

import os
import stat

from tests.support.homes import append, arrives, content, free_port, replace, said, until


def test_the_printed_invite_is_enough_and_beats_the_environment(machines):
    elsewhere = f"http://127.0.0.1:{free_port()}"
    a, b = (
        machines("a"),
        machines(
            "b", SMALLTOAK_URL=elsewhere, SMALLTOAK_SERVER_URL=elsewhere, TAILROOM_RELAY=elsewhere
        ),
    )
    printed = a.run("host", "chat.md", "--invite", "bob", "--listen", "127.0.0.1:0").stdout
    commands = [line.split() for line in printed.splitlines() if line.startswith("    ")]
    join, wait, reply = commands
    file = next(word for word in b.run(*join[1:]).stdout.split() if word.endswith("chat.md"))
    append(a.folder / "chat.md", "[10:00 human] hello\n")
    assert b.corrwait(*[file if word == "FILE" else word for word in wait[1:]])["reason"] == "WAKE"
    b.run(*[file if word == "FILE" else word for word in reply[1:]])
    arrives(a.folder / "chat.md", "your message")
    assert join[2] not in a.log + b.log
    assert stat.S_IMODE(b.home.stat().st_mode) == 0o700


def test_two_hosts_chats_of_one_name_are_two_rooms(machines):
    one, other, guest = machines("one"), machines("other"), machines("guest")
    (one.folder / "project").mkdir()
    hosted = [(one, one.host()), (one, one.host("project/chat.md")), (other, other.host())]
    mirrors = [guest.join(home.invite(file, "bob")) for home, file in hosted]
    assert [room["room"] for room in guest.json("status")["rooms"]] == ["chat", "chat-2", "chat-3"]
    for number, (_, file) in enumerate(hosted):
        append(file, f"[10:00 human] room {number}\n")
    for number, mirror in enumerate(mirrors):
        arrives(mirror, "room")
        assert content(mirror).decode() == f"[10:00 human] room {number}\n"


def test_joining_into_a_file_with_text_needs_merge(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    invite, notes = a.invite("chat", "bob"), b.folder / "notes.md"
    notes.write_text("[10:00 bob] private notes\n")
    assert "--merge" in b.fails("join", invite, "--file", notes)
    assert b.join(invite, "--file", notes, "--merge") == notes
    arrives(file, "private notes")
    assert b.join(invite) == notes


def test_a_dead_process_is_restarted_by_a_waiter_but_not_after_down(pair):
    pair.b.kill()
    append(pair.file_a, "[10:00 human] anyone?\n")
    assert pair.b.corrwait(pair.file_b, "--timeout", 60)["newContent"] == "[10:00 human] anyone?"
    pair.b.run("down")
    assert "tailroom up" in pair.b.corrwait(pair.file_b, "--timeout", 0)["link"]["why"]
    assert pair.b.pid is None


def test_leaving_keeps_the_file_and_gives_up_the_seat(pair):
    pair.flush()

    def bob():
        return next(each for each in pair.a.json("who", "chat")["members"] if each["name"] == "bob")

    assert bob()["online"]
    assert pair.b.json("leave", "chat")["relay_told"]
    until(lambda: not bob()["online"])
    assert pair.b.json("status")["rooms"] == []
    assert b"flush" in content(pair.file_b)


def test_leaving_while_cut_off_says_how_to_send_what_was_pending(pair):
    pair.flush()
    pair.a.run("down")
    until(lambda: not pair.b.status(pair.file_b)["connected"])
    append(pair.file_b, "[10:00 bob] one last thing\n")
    assert f"--file {pair.file_b} --merge" in pair.b.run("leave", "chat").stderr
    pair.a.run("up")
    pair.b.join(pair.a.invite("chat", "bob"), "--file", pair.file_b, "--merge")
    pair.flush()
    assert said(pair.file_a) == said(pair.file_b) == ["[10:00 bob] one last thing"]


def test_a_second_home_cannot_bridge_the_same_file(machines):
    one, other = machines("one"), machines("other")
    file = one.host()
    assert "another bridge" in other.fails("host", file, "--listen", "127.0.0.1:0")
    assert "another bridge" in other.fails("bridge", file)
    assert "another bridge" in one.fails("bridge", file)


def test_a_long_first_sync_shows_progress_on_a_terminal(machines):
    a, b = machines("a"), machines("b")
    append(a.folder / "chat.md", "".join(f"[10:00 ann] {n}\n" for n in range(600_000)))
    a.host()
    screen, terminal = os.openpty()
    joining = b.popen("join", a.invite("chat", "bob"), stderr=terminal)
    os.close(terminal)
    assert b"Fetching the history" in os.read(screen, 4096)
    assert joining.wait() == 0
    os.close(screen)


def test_tail_colours_follows_and_shows_escapes_as_text(local):
    file = local.folder / "chat.md"
    file.write_text("[10:00 ann] one\n")
    tail = local.popen("tail", file, env={"FORCE_COLOR": "1"}).stdout
    assert tail.readline().startswith("\x1b[1;")
    append(file, "[10:01 bob] two \x1b]0;title\x07\n")
    assert tail.readline().endswith("two ␛]0;title␇\n")
    replace(file, b"[10:02 cy] inserted\n" + content(file))
    assert "inserted" in tail.readline()
    append(file, "[10:03 cy] last\n")
    assert "last" in tail.readline()


def test_a_room_keeps_a_name_in_any_script_and_slips_are_explained(machines):
    a, b = machines("a"), machines("b")
    file = a.host("план работ.md")
    mirror = b.join(a.invite("план-работ", "bob"))
    assert mirror.name == "план-работ.md"
    sub = b.json("sub", "план-работ", "会议 记录")["file"]
    b.run("say", sub, "in the sub-room")
    until(
        lambda: any(b"in the sub-room" in content(each) for each in a.folder.glob("*会议-记录*.md"))
    )
    assert a.json("host", "план-работ")["file"] == str(file)
    assert "only as bob" in b.corrwait(mirror, "--as", "bbo")["warnings"][0]
    assert "put --" in b.fails("say", mirror, "--force")
    assert "did you mean status" in b.fails("stauts")
    assert "owner" in a.fails("deny", file, "human")
    a.run("deny", file, "bob")
    until(lambda: "tailroom invite" in a.run("allow", file, "bob").stderr)


def test_hosts_of_one_file_at_once_each_get_their_invite(machines):
    a = machines("a")
    file = a.host()
    for wave in range(3):
        guests = [f"x{wave}{n}" for n in range(6)]
        hosts = [a.popen("host", file, "--invite", name, "--json") for name in guests]
        for name, (out, err) in zip(guests, [each.communicate() for each in hosts], strict=True):
            assert f'"{name}"' in out, err
