"""The terminal chat, in tmux."""

import re
from pathlib import Path

from tests.healing.test_moving import Hosted, either_move, move
from tests.support.homes import append, arrives, content, replace, until
from tests.terminal.screen import Screen

HOSTILE = (
    "[10:00 bob] <script>alert(1)</script> [click](javascript:alert(2))\n"
    "[10:00 bob] ![pixel](http://127.0.0.1:9/p.png) [bold red]markup[/] [@click=app.quit]x[/]\n"
    "[10:00 bob] \x1b[2J\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07 &#27;[31m \x9b2J `\x1b[5m`\n"
    "[10:00 bob] \x1b]8;;http://127.0.0.1:9/\x1b\\hidden\x1b]8;;\x1b\\ [[\x1b[2J]]\n"
    "  ```\x1b[2J\n  \x1b]0;owned\x07\n  ```\n"
    "[10:01 bob] still standing\n"
)


def numbered(start, stop):
    return "".join(f"[10:00 ann] message {number}.\n" for number in range(start, stop))


def numbers_on(text):
    return [int(number) for number in re.findall(r"message (\d+)\.", text)]


def test_two_homes_talk_and_a_peers_text_stays_text(pair, tmp_path):
    with Screen(pair.a, "chat", "chat") as host, Screen(pair.b, "chat", "chat") as guest:
        host.shows("● connected", "● bob", "Message as human")
        guest.shows("Message as bob")
        sent = tmp_path / "sent-to-the-terminal"
        host.tmux("pipe-pane", f"cat > {sent}")
        append(pair.file_b, HOSTILE)
        host.shows(
            "<script>alert(1)</script> [click](javascript:alert(2))",
            "pixel (http://127.0.0.1:9/p.png) [bold red]markup[/]",
            "␛[2J␛]0;owned␇",
            "&#27;[31m",
            "still standing",
        )
        host.send("/search owned")
        host.shows("2 found")
        arrives(sent, "2 found")
        assert not re.search(rb"\x1b\]|\x1b\[2J|\x1b\[5m|\x07|\xc2\x9b", content(sent))

        host.type("@b\t")
        host.paste("first\nsecond \x07\x9b2J")
        host.shows("@bob first", "second ␇")
        host.press("C-j")
        host.send("third\\\r[10:00 bob] forged")
        arrives(pair.file_b, "] @bob first\n  second ␇�2J\n  third\n  [10:00 bob] forged\n")
        guest.shows("third")
        guest.send("/reply on it")
        host.shows("on it", "↩ human: @bob first second")

        guest.send("/sub Device link")
        host.shows("opened [[sub:device-link]]", "# device-link")
        host.click("[[sub:device-link]]")
        host.shows("# chat › device-link")
        guest.send("/open device-link\rin the side room")
        host.shows("in the side room")
        assert b"side room" not in content(pair.file_a)
        guest.send("/close we use QR codes")
        host.shows("This sub-room is closed")
        host.send("/open")
        host.shows("closed [[sub:device-link]]: we use QR codes")

        guest.send("/end\ry")
        guest.shows("only the room's host")
        host.send("/deny bob")
        guest.shows("bob is not allowed")
        guest.send("am I out?")
        guest.shows("│ am I out?")
        assert b"am I out" not in content(pair.file_b)


def test_an_invite_from_the_chat_works_and_end_asks_first(machines):
    a, b = machines("a"), machines("b")
    chat = a.host()
    with Screen(a, "chat", chat) as host:
        host.shows("Nothing has been said")
        host.send("/invite cy --human")
        word = re.search(r"tr1_.*?(?=It works)", host.shows("It works"), re.DOTALL)[0]
        with Screen(b, "join", "".join(word.split()), "--tui") as guest:
            guest.shows("Message as cy")
            host.send("/who")
            host.shows("guest, online")
            host.send("/end")
            host.shows("End this room for everyone?")
            host.send("n")
            host.shows("The room goes on")
            assert not Path(f"{chat}.end").exists()
            host.send("/end\ryes")
            guest.shows("This room has ended")
            a.run("down")
            host.shows("● stopped")
            guest.shows("● offline")
            guest.press("C-d")
            guest.shows("exit code 0")
    assert content(chat) == b""


def test_a_local_file_with_its_commands(local):
    chat = local.folder / "chat.md"
    chat.write_text(
        "[10:00 ann] **bold** `code` __init__ [[notes#plan]]\n"
        "  ```python\n  def f(): pass\n  ```\n"
        "## Round 2 — cy → ann\n\n- item\n\n---\n"
    )
    (local.folder / "notes.md").write_text("intro\n# Plan\nprivate plan\n")
    with Screen(local, "chat", chat, "--as", "dee", size=(80, 24)) as screen:
        screen.shows("local file", "bold code __init__", "def f(): pass", "round 2", "- item")
        colours = re.findall(r"38;2;([\d;]+)m(?:\x1b\[[\d;]*m)*(?:ann|cy)\b", screen.styled)
        assert len(set(colours)) >= 2
        before = content(chat)
        screen.send("/pre\t[[notes#plan]]")
        screen.shows("private plan", "Only you see this")
        screen.send("/preview ../../../etc/passwd")
        screen.shows("reaches no")
        screen.send("/help")
        screen.shows("/reply", "PgDn for more")
        screen.press("PgDn")
        screen.shows("/quit", "PgUp")
        screen.send("/nonsense")
        screen.shows("there is no /nonsense")
        screen.send("/subs")
        screen.shows("No sub-rooms")
        screen.send("/allow eve")
        screen.shows("eve is allowed")
        assert content(chat) == before
        local.run("say", chat, "ann is still in", "--as", "ann")

        screen.send("/reply")
        screen.shows("Reply to")
        screen.press("Up", "Enter")
        screen.shows("Replying to cy")
        screen.send("agreed\r/usr/bin is a path\r//help")
        screen.tmux("resize-window", "-x", 40, "-y", 12)
        screen.lacks("MEMBERS")
        screen.send("/quit")
        screen.shows("exit code 0")
    said = [each["text"] for each in local.json("read", chat, "-n", 3)["messages"]]
    assert said == ["agreed", "/usr/bin is a path", "/help"]
    assert not (local.home / "process.lock").exists()
    assert "needs a terminal" in local.fails("chat", chat)


def test_scrollback_loads_on_demand_and_keeps_its_place(local):
    chat = local.folder / "chat.md"
    chat.write_text(numbered(0, 50_000))
    with Screen(local, "chat", chat) as screen:
        screen.shows("message 49999.")
        screen.press("PageUp")
        place = numbers_on(screen.shows("More below"))
        append(chat, numbered(50_000, 60_000))
        assert numbers_on(screen.shows("10,000 new below")) == place

        replace(chat, b"[09:00 bob] inserted at the top\n" + content(chat))
        screen.shows("○ ann")
        screen.send("/who")
        screen.shows("Members")
        assert numbers_on(screen.text)[0] == place[0]
        screen.press("Home")
        screen.shows("inserted at the top", "message 0.")

        screen.send('/search "message 31234."')
        screen.shows("1 found")
        screen.press("Enter")
        screen.shows("message 31233.", "message 31235.")
        screen.press("End")
        screen.shows("message 59999.")
        append(chat, f"[10:01 bob] {'long ' * 200_000}\n" + "\n" * 5000 + "bare text\n" * 5000)
        append(chat, "[10:02 bob] an unfinished line")
        screen.shows("an unfinished line")
        chat.write_text("[11:00 ann] a fresh start\n")
        until(lambda: "fresh start" in screen.text and "unfinished" not in screen.text)


def test_an_invite_from_the_chat_heeds_another_tools_gate(machines):
    a = machines("a")
    chat = a.host()
    with Screen(a, "chat", chat, env={"TREEBIRD_CHAT_REQUIRE_ENVOAK": "1"}) as host:
        host.shows("Nothing has been said")
        host.send("/invite cy")
        until(lambda: "It works" in host.text or "no such gate" in host.text)
        assert "no such gate" in host.text
    assert b"cy" not in content(Path(f"{chat}.access.json"))


@either_move
def test_the_terminal_chat_follows_the_room_with_its_draft(machines, how):
    room = Hosted(machines)
    with Screen(room.a, "chat", room.file_a) as screen:
        screen.shows("● connected", "Message as human")
        screen.type("ship")
        screen.shows("ship")
        room.file_a = move(room, how)
        room.b.run("say", "chat", "after the move")
        screen.shows("after the move", "● connected")
        screen.send(" it")
        screen.shows("ship it", "Message as human")
        until(lambda: not room.a.json("inbox", "chat", "--as", "human")["rooms"][0]["unread"])
    room.flush()
    assert content(room.file_b).count(b"ship it") == 1
