"""Text that git brings into the chat may be older than a question, and does not answer it."""

import json

import pytest

from tailroom.join.inbox import old_text
from tests.agents.support import stop
from tests.healing.test_git import Git
from tests.support.homes import append, arrives, content, replace, until

OLD = "yes, go ahead"


class Tracked:
    """Ann asks in a tracked chat. On the branch `old`, bob once said yes to something else."""

    def __init__(self, machines, is_hosted, stamp="09:03"):
        self.home = machines("a")
        git = self.git = Git(self.home, self.home.folder / "proj")
        git.folder.mkdir()
        git("init", "-qb", "main")
        self.chat = git.folder / "chat.md"
        append(self.chat, "[09:00 bob] hi\n[09:02 ann] @bob may I fix the typo?\n")
        append(git.folder / ".gitattributes", "chat.md merge=union\n")
        git.commit()
        git("checkout", "-qb", "old")
        append(self.chat, f"[{stamp} bob] {OLD}\n")
        git.commit()
        git("checkout", "-q", "main")
        if is_hosted:
            self.home.host(self.chat)
        self.home.corrwait(self.chat, "--as", "ann", "--skip")

    def ask(self, timeout=30):
        text = "@bob may I drop the table?"
        child = self.home.popen("ask", self.chat, text, "--as=ann", "--json", "--timeout", timeout)
        arrives(self.chat, text)
        until(lambda: self.cursor()["asked"])
        return lambda: json.loads(child.communicate(timeout=90)[0])

    def cursor(self):
        return json.loads(content(next(self.home.home.glob("files/*/readers/ann.json"))))

    def merge(self):
        self.git.commit("chat.md")
        self.git("merge", "-q", "--no-edit", "old")

    def answer(self, text):
        """By hand and with a wrong time, once ann's side has seen the file that git made."""
        until(lambda: old_text.traces(str(self.chat)) in self.cursor()["asked"][0])
        append(self.chat, f"[00:00 bob] {text}\n")

    def hook(self):
        return stop(self.home, self.chat, "ann") or ""


either_chat = pytest.mark.parametrize("is_hosted", [False, True], ids=["local", "hosted"])


@either_chat
@pytest.mark.parametrize("stamp", ["00:01", "23:59"])
def test_a_merged_yes_is_no_answer_whatever_its_time(machines, is_hosted, stamp):
    room = Tracked(machines, is_hosted, stamp)
    result = room.ask()
    room.merge()
    room.answer("no")
    assert result()["text"] == "no"
    assert OLD in room.home.corrwait(room.chat, "--as", "ann")["newContent"]


@either_chat
def test_a_checked_out_yes_is_no_answer(machines, is_hosted):
    room = Tracked(machines, is_hosted)
    room.home.run("say", room.chat, "--as", "bob", "a new day")
    result = room.ask(4)
    room.git("stash")
    room.git("checkout", "-q", "old")
    assert result()["reason"] == "TIMEOUT"


def test_a_yes_that_git_had_put_away_is_no_answer_when_it_is_restored(machines):
    room = Tracked(machines, is_hosted=True)
    room.home.run("say", room.chat, "--as", "bob", OLD)
    room.git("stash")
    result = room.ask(4)
    arrives(room.chat, OLD)
    assert result()["reason"] == "TIMEOUT"
    assert not room.hook()


@either_chat
def test_a_merged_yes_is_no_late_answer_and_the_real_one_is(machines, is_hosted):
    room = Tracked(machines, is_hosted)
    assert room.ask(0)()["reason"] == "TIMEOUT"
    room.merge()
    # The file's time no longer shows that git wrote it.
    append(room.chat, "[09:04 human] meanwhile\n")
    assert not room.hook()
    assert not room.hook()
    room.answer("better not")
    assert "better not" in room.hook()


def test_a_merged_reply_to_the_question_is_its_answer(machines):
    room = Tracked(machines, is_hosted=False)
    result = room.ask()
    room.git.commit("chat.md")
    room.git("clone", "-q", ".", clone := room.home.folder / "clone")
    [question] = room.home.json("read", clone / "chat.md", "-n", 1)["messages"]
    room.home.run("say", clone / "chat.md", "no", "--as", "bob", "--reply-to", question["id"])
    Git(room.home, clone).commit()
    room.git("pull", "-q", clone)
    assert result()["text"] == "no"


@pytest.mark.parametrize("how", ["saved", "appended during a merge"])
def test_an_answer_by_hand_with_an_old_time_counts(machines, how):
    room, line = Tracked(machines, is_hosted=False), b"[00:00 bob] no\n"
    if how == "saved":
        result = room.ask()
        replace(room.chat, content(room.chat) + line)
    else:
        room.git("merge", "--no-commit", "--no-ff", "old")
        result = room.ask()
        append(room.chat, line)
    assert result()["text"] == "no"
