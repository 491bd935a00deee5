"""Attachments, receipts, questions and claims in the terminal chat, and its colours."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from tailroom.chat import attachments
from tailroom.join.tui import files
from tests.support.homes import append, arrives, content, until
from tests.terminal.screen import Screen

pytestmark = pytest.mark.outside


def test_a_file_is_sent_only_once_confirmed_and_is_fetched_on_the_other_side(pair):
    (folder := pair.a.folder / "my files").mkdir()
    (folder / "big one.bin").write_bytes(large := b"x" * (attachments.SMALL + 1))
    (secret := folder / "secret.txt").write_text("private")
    with (
        Screen(pair.a, "chat", "chat") as host,
        Screen(pair.b, "chat", "chat", size=(200, 30)) as guest,
    ):
        host.shows("Message as")
        host.paste(f"'{secret}' ")
        host.shows("Tab attaches secret.txt")
        host.press("Enter")
        arrives(pair.file_a, "secret.txt")
        host.paste(secret.as_uri())
        host.shows("Tab attaches secret.txt")
        host.press("Tab")
        host.shows("Esc drops: secret.txt (7 bytes)")
        host.press("Escape")
        host.lacks("Esc drops")
        host.send("/attach my\t")
        host.shows("cannot attach", "folder")
        host.send("/attach my\tb\t")
        host.shows("Esc drops: big one.bin (8.0 MiB)")
        assert "📎".encode() not in content(pair.file_a)
        host.press("Enter")
        guest.shows("big one.bin · 8.0 MiB · /get fetches it")
        host.shows("8.0 MiB · here")
        guest.send("/get big")
        path = re.search(r"/\S+/big one\.bin", guest.shows("its path is copied", "MiB · here"))
        assert Path(path[0]).read_bytes() == large
    assert content(pair.file_a).count("📎".encode()) == 1


def test_only_a_paste_of_nothing_but_files_is_a_drop(tmp_path):
    (one := tmp_path / "it's here.png").touch()
    escaped = re.sub("([ '])", r"\\\1", str(one))
    for pasted in (f"{one}\n", f'"{one}"', f"{escaped} ", f"{one.as_uri()}\n"):
        assert files.dropped(pasted) == [str(one)]
    for pasted in (f"see {escaped}", str(tmp_path), "README.md", "/no/such", "/a\0b", "'", ""):
        assert files.dropped(pasted) == []


def test_a_person_listens_is_given_a_question_answers_it_and_sees_receipts_and_claims(pair):
    a, b = pair.a, pair.b
    with Screen(a, "chat", "chat") as host:
        until(lambda: "listening" in b.run("who", "chat").stdout)
        asking = b.popen("ask", "chat", "@human may I drop the table?", "--json")
        host.shows("awaits your answer", "bob asks")
        until(lambda: "given to human" in b.run("read", "chat", "--receipts").stdout)
        host.send("/answer go ahead")
        assert json.loads(asking.communicate(timeout=20)[0])["text"] == "go ahead"
        host.shows("↩ bob: @human may I drop the table?", "a question")
        host.lacks("bob asks")
        host.send("@bob one more thing")
        host.shows("not listening now: bob")
        arrives(pair.file_b, "one more")
        b.corrwait(pair.file_b)
        host.shows("✓ given to bob")
        host.lacks("not listening")

        b.run("claim", "chat", "src/a.py")
        host.shows("CLAIMS", "bob src/a.py")
        host.send("/claim src")
        host.shows("Refused: bob holds")
        host.send("/claim docs")
        host.shows("human docs")
        host.send("/release")
        host.lacks("human docs")
    until(lambda: "listening" not in b.run("who", "chat").stdout)


def test_an_answer_closes_only_the_question_that_it_is_for(pair):
    for question in ("first?", "second?"):
        pair.b.run("ask", "chat", f"@human {question}", "--timeout", 0, check=False)
    with Screen(pair.a, "chat", "chat") as host:
        host.shows("bob asks  @human first? · 1 more")
        host.send("/answer yes")
        host.shows("bob asks  @human second? · /answer")


def test_keys_are_taken_while_a_relay_hangs_and_the_message_shows_as_queued(pair):
    with Screen(pair.b, "chat", "chat") as guest:
        guest.shows("connected")
        os.kill(relay := pair.a.pid, signal.SIGSTOP)
        try:
            guest.type("@human hello\rstill typing")
            guest.shows("Sending…", "│ still typing")
            guest.shows("queued here for: human")
        finally:
            os.kill(relay, signal.SIGCONT)
        guest.lacks("queued here for")


def luminance(colour):
    linear = [((int(each) / 255 + 0.055) / 1.055) ** 2.4 for each in colour.split(";")]
    return sum(map(float.__mul__, linear, (0.2126, 0.7152, 0.0722)))


def test_every_colour_on_screen_reads_on_white_and_on_black(local):
    chat = local.folder / "chat.md"
    append(chat, "".join(f"[10:00 a{n}] `code` @a1 [[link]]\n" for n in range(7)))
    append(chat, "[10:01 bob] see\n  ```python\n  def f(): return 'a', 1  # b\n  ```\n")
    with Screen(local, "chat", chat) as screen:
        screen.shows("def f()", "MEMBERS", "a6")
        styled = screen.styled
    assert not re.search(r"\x1b\[(48;|[349][0-7]m|10[0-7]m)", styled)
    found = set(re.findall(r"38;2;(\d+;\d+;\d+)", styled))
    contrasts = [(1.05 / (y + 0.05), (y + 0.05) / 0.05) for y in map(luminance, found)]
    assert len(found) > 9 and min(map(min, contrasts)) > 3.8
