"""`tailroom inbox`."""

from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tests.support.homes import append, arrives, content, replace, until


def waiting(home, *args):
    return {
        room["room"]: (
            room["unread"],
            [(each["author"], each["text"]) for each in room["mentions"]],
        )
        for room in home.json("inbox", *args)["rooms"]
    }


def test_it_lists_every_room_and_sub_room_and_marks_nothing(pair):
    a, b = pair.a, pair.b
    other = a.host("other.md")
    a.run("sub", "chat", "plan", "--as", "human")
    sub = a.json("subs", "chat")["subs"][0]["file"]
    a.run("inbox", "--clear")
    append(pair.file_b, "[10:00 bob] chatter\n[10:01 bob] @human review \x1b[2Jthis\n")
    append(sub, "[10:02 cy] @human in the sub-room\n")
    append(other, "[10:03 cy] for nobody\n")
    arrives(pair.file_a, "review")
    a.corrwait(pair.file_a, "--as", "human", "--timeout", 0)

    expected = {
        "chat": (2, [("bob", "@human review \x1b[2Jthis")]),
        "chat-plan": (1, [("cy", "@human in the sub-room")]),
        "other": (1, []),
    }
    assert waiting(a) == waiting(a) == expected
    assert list(waiting(a, "chat")) == ["chat", "chat-plan"]
    printed = a.run("inbox").stdout
    assert "chat: 2 unread, 1 for human" in printed and "\x1b" not in printed
    key = a.json("inbox")["rooms"][0]["mentions"][0]["id"]
    assert "review" in b.json("get", "chat", key)["text"]
    assert waiting(a, "--as", "stranger") == {}
    assert "not allowed" in a.fails("inbox", "chat", "--as", "stranger")


def test_an_edit_from_another_machine_takes_its_messages_place(pair):
    def edit(old, new):
        replace(pair.file_b, content(pair.file_b).replace(old, new))
        arrives(pair.file_a, new)

    append(pair.file_b, "[10:00 bob] @human please deploy the build on Monday\n")
    arrives(pair.file_a, "Monday")
    assert waiting(pair.a)["chat"][0] == 1
    edit(b"Monday", b"Tuesday")
    assert waiting(pair.a)["chat"] == (1, [("bob", "@human please deploy the build on Tuesday")])
    pair.a.run("inbox", "--clear")
    edit(b"Tuesday", b"Friday")
    assert waiting(pair.a)["chat"] == (0, [])


def test_the_background_process_reads_ahead_of_it(local, monkeypatch):
    def backlog():
        with ChatFile(str(chat)) as file:
            return Position(str(chat), "human").backlog(file)

    chat = local.host()
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    for count in (500, 20_000):
        append(chat, "".join(f"[10:00 cy] line {n} of {count}\n" for n in range(count)))
        until(lambda: not backlog())
    replace(chat, b"[09:00 cy] @human on top\n" + content(chat))
    until(lambda: not backlog())
    assert waiting(local)["chat"] == (20_501, [("cy", "@human on top")])


def test_local_rooms_are_listed_and_a_missing_file_hides_no_other(local):
    made = local.json("new", "plan", "--invite", "bob")["file"]
    append(made, "[10:00 bob] @human here\n")
    assert waiting(local)[made][1] == [("bob", "@human here")]
    gone = local.host()
    local.run("down")
    gone.unlink()
    done = local.run("inbox")
    assert "does not exist" in done.stderr and "@human here" in done.stdout
