"""Coming back to a room in the terminal."""

import pytest

from tests.support.homes import append, arrives, content, replace, until
from tests.terminal.screen import Screen

pytestmark = pytest.mark.outside


def standing(home, chat):
    room = home.json("inbox", chat)["rooms"][0]
    return room["unread"], [each["text"] for each in room["mentions"]]


def chatter(numbers):
    said = {100: "@human first", 200: "@human second"}
    return "".join(
        f"[11:00 {('ann', 'bob')[n % 2]}] {said.get(n, f'note {n}.')}\n" for n in numbers
    )


def test_it_opens_at_the_news_jumps_to_mentions_and_reads_only_what_it_showed(local):
    chat = local.folder / "chat.md"
    append(chat, "[09:15 human] back later\n" + chatter(range(300)))
    with Screen(local, "chat", chat) as screen:
        screen.shows("new since 09:15", "note 0.", "unread", "@2")
        shown = screen.text.count("note ")
        until(lambda: standing(local, chat)[0] < 300)
        assert standing(local, chat) == (300 - shown, ["@human first", "@human second"])
        screen.press("C-n")
        screen.shows("@human first", "@1")
        screen.press("C-n")
        screen.shows("@human second")
        last = max(n for n in range(300) if f"note {n}." in screen.text)
        screen.press("C-d")
        screen.shows("exit code 0")
    unread, mentions = standing(local, chat)
    assert unread > 250 and not mentions
    with Screen(local, "chat", chat) as screen:
        assert f"note {last}." not in screen.shows("new since", f"note {last + 1}.")
        screen.send("/read")
        screen.lacks("unread")
        until(lambda: standing(local, chat) == (0, []))


def test_a_window_without_the_focus_reads_nothing(local):
    chat = local.folder / "chat.md"
    append(chat, "[09:15 human] hello\n")
    with Screen(local, "chat", chat) as screen:
        screen.shows("hello")
        screen.type("x\x1b[O")
        screen.shows("│ x")
        append(chat, "[10:00 ann] @human are you there\n")
        screen.shows("are you there", "1 unread", "@1")
        screen.type("\x1b[I")
        screen.lacks("unread")


def test_it_counts_other_rooms_goes_to_their_mentions_and_shows_edits(pair):
    other = pair.a.host("other.md")
    append(other, chatter(range(150)))
    append(pair.file_b, "[10:00 bob] we deploy the build on Monday\n")
    arrives(pair.file_a, "Monday")
    with Screen(pair.a, "chat", "chat") as screen:
        assert "150  @1" in screen.shows("Monday", "# other", "@1 in /inbox")
        replace(pair.file_b, content(pair.file_b).replace(b"Monday", b"Friday"))
        assert "Monday" not in screen.shows("Friday", "the new text is below")
        screen.send("/inbox")
        screen.shows("# other  @human first")
        screen.press("Enter")
        screen.shows("note 99.", "note 101.")
        until(lambda: not standing(pair.a, other)[1])
