"""A chat in a git work tree, with real git."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.homes import Pair, append, arrives, content, replace, said, until

OLD, NEW = "[09:00 human] committed", "[09:01 bob] not committed"
# Longer than the bridge waits before it restores lost lines, and a missing file.
PAUSE, LONG_PAUSE = 1.2, 4.0


class Git:
    def __init__(self, home, folder):
        self.folder, self._env = folder, home.env | {"GIT_CONFIG_NOSYSTEM": "1"}

    def __call__(self, *args, check=True):
        who = ("-c", "user.name=a", "-c", "user.email=a@example.invalid")
        done = subprocess.run(
            ["git", *who, "-C", self.folder, *map(str, args)],
            env=self._env,
            capture_output=True,
            text=True,
            check=False,
        )
        assert not check or done.returncode == 0, f"{args}: {done.stdout}{done.stderr}"
        return done

    def commit(self, *paths):
        self("add", *(paths or ["-A"]))
        self("commit", "-qm", "Change")


def keep_both(file):
    """Resolves each conflict, as an editor's "accept both" does."""
    markers = r"(?ms)^\|{7} .*?(?=^={7})|^[<=>]{7}[^\n]*\n"
    file.write_text(re.sub(markers, "", file.read_text()))


class Project(Pair):
    """`a` hosts a chat in a repository. `tracked` is committed before bob is invited."""

    def __init__(self, machines, tracked=("chat.md",), linked=False, crlf=False):
        self.a, self.b, self._rounds = machines("a"), machines("b"), 0
        git = self.git = Git(self.a, self.a.folder / "proj")
        git.folder.mkdir()
        git("init", "-qb", "main")
        git("config", "core.autocrlf", str(crlf).lower())
        (git.folder / "code.py").write_text("one\n")
        git.commit()
        git("branch", "without")
        if linked:
            git("worktree", "add", "-qb", "work", "../linked")
            git = self.git = Git(self.a, self.a.folder / "linked")
        self.file_a = git.folder / "chat.md"
        self.file_a.write_text(f"{OLD}\n")
        self.a.host(self.file_a)
        if tracked:
            git.commit(*tracked)
        self.file_b = self.b.join(self.a.invite("chat", "bob"))

    def talk(self):
        append(self.file_b, f"{NEW}\n")
        arrives(self.file_a, NEW)
        self.a.run("allow", "chat", "ann")
        self.a.corrwait(self.file_a, "--as", "ann", "--catchup")

    def holds(self, *lines):
        """Each once on both sides, and no others."""
        self.flush()
        for file in (self.file_a, self.file_b):
            assert sorted(line.rstrip("\r") for line in said(file)) == sorted(lines), file

    def news_for_ann(self):
        news = self.a.corrwait(self.file_a, "--as", "ann", "--catchup")["newContent"]
        return [line for line in news.splitlines() if "] flush " not in line]


@pytest.mark.parametrize(
    ("options", "stash"),
    [
        ({}, ["stash"]),
        ({"tracked": ["-A"]}, ["stash"]),
        ({"linked": True}, ["stash"]),
        ({"crlf": True}, ["stash"]),
        ({}, ["stash", "-u"]),
        ({"tracked": []}, ["stash", "-u"]),
    ],
    ids=str,
)
def test_a_stash_can_be_popped_and_evicts_and_wakes_nobody(machines, options, stash):
    project = Project(machines, **options)
    project.talk()
    waiting = project.a.start_waiting(project.file_a, "ann")
    (project.git.folder / "code.py").write_text("two\n")
    project.git(*stash)
    time.sleep(PAUSE if project.file_a.exists() else LONG_PAUSE + 2)
    project.git("stash", "pop")
    time.sleep(PAUSE)
    append(project.file_b, "[09:02 bob] after\n")
    assert waiting()["newContent"] == "[09:02 bob] after"
    project.holds(OLD, NEW, "[09:02 bob] after")


def test_what_arrives_while_an_old_commit_is_checked_out_is_there_after_the_way_back(machines):
    project = Project(machines)
    project.talk()
    project.git.commit("chat.md")
    project.git("checkout", "-q", "HEAD~1")
    time.sleep(PAUSE)
    append(project.file_b, meanwhile := "[09:02 bob] meanwhile\n")
    arrives(project.file_a, meanwhile)
    project.git("checkout", "-qf", "main")
    arrives(project.file_a, meanwhile)
    project.holds(OLD, NEW, meanwhile.strip())


def test_a_stash_made_while_down_can_be_popped(machines):
    project = Project(machines, tracked=["-A"])
    project.talk()
    project.a.run("down")
    project.git("stash")
    time.sleep(2.5)
    (project.git.folder / "code.py").write_text("two\n")
    project.git("add", "code.py")
    project.a.run("up")
    project.a.settled(project.file_a)
    time.sleep(PAUSE)
    project.git("stash", "pop")
    project.holds(OLD, NEW)
    assert not project.news_for_ann()


def test_a_room_goes_on_during_a_stash(machines):
    project = Project(machines, tracked=["-A"])
    project.talk()
    project.git("stash")
    project.holds(OLD, NEW)
    project.git("checkout", "--", ".")
    project.git("stash", "pop")
    project.holds(OLD, NEW)
    assert not project.news_for_ann()


@pytest.mark.parametrize("branch", ["without", "older"])
def test_another_branch_and_back(machines, branch):
    project = Project(machines, tracked=["-A"])
    project.git("branch", "older")
    project.talk()
    project.git.commit()
    project.git("checkout", "-q", branch)
    time.sleep(PAUSE if project.file_a.exists() else LONG_PAUSE)
    project.git("checkout", "-q", "main")
    time.sleep(PAUSE)
    assert not project.git("status", "--porcelain").stdout
    project.holds(OLD, NEW)
    assert not project.news_for_ann()


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize(
    ("tracked", "command"),
    [
        (["-A"], ["reset", "--hard"]),
        (["chat.md"], ["checkout", "--", "chat.md"]),
        ([], ["clean", "-fdx"]),
    ],
    ids=["reset", "checkout", "clean"],
)
def test_what_git_throws_away_comes_back_by_itself(machines, tracked, command, is_down):
    project = Project(machines, tracked)
    project.talk()
    if is_down:
        project.a.run("down")
    project.git(*command)
    project.a.run("up")
    arrives(project.file_a, NEW)
    project.holds(OLD, NEW)
    assert not project.news_for_ann()


@pytest.mark.parametrize("way", ["merge", "--rebase"])
@pytest.mark.parametrize("then", ["abort", "resolve"])
def test_two_clones_pull_messages_that_crossed_in_flight(machines, way, then):
    project = Project(machines)
    a, b, theirs = project.a, project.b, Git(project.b, project.b.folder / "clone")
    project.git("clone", "-q", ".", theirs.folder)
    project.file_b = Path(b.json("move", "chat", theirs.folder)["file"])
    b.run("down")
    ours, bobs = "[09:01 human] from a", "[09:01 bob] from b"
    append(project.file_a, f"{ours}\n")
    append(project.file_b, f"{bobs}\n")
    b.run("up")
    arrives(project.file_a, bobs), arrives(project.file_b, ours)
    project.git.commit("chat.md"), theirs.commit("chat.md")
    b.corrwait(project.file_b, "--catchup")
    pulled = theirs("pull", "--no-rebase" if way == "merge" else way, check=False)
    assert "CONFLICT" in pulled.stdout
    time.sleep(PAUSE)
    if then == "abort":
        theirs(way.strip("-"), "--abort")
    else:
        project.file_b.write_text(f"{OLD}\n{ours}\n{bobs}\n")
        time.sleep(PAUSE)
        theirs("add", "chat.md")
        theirs("-c", "core.editor=true", way.strip("-"), "--continue")
    time.sleep(PAUSE)
    assert not b.corrwait(project.file_b, "--catchup")["woke"]
    project.holds(OLD, ours, bobs)
    a.settled(project.file_a)


def test_bare_text_on_both_sides_of_a_conflict_does_not_cross_again(machines):
    project = Project(machines)
    git, one, two = project.git, "ann says: the build is red\n", "cy says: it is green here\n"
    git("branch", "other")
    append(project.file_a, one + two)
    arrives(project.file_b, two)
    git.commit("chat.md")
    git("worktree", "add", "-q", "../other", "other")
    other = Git(project.a, project.a.folder / "other")
    append(other.folder / "chat.md", two + one)
    other.commit("chat.md")
    assert "CONFLICT" in git("merge", "other", check=False).stdout
    time.sleep(PAUSE)
    git("merge", "--abort")
    time.sleep(PAUSE)
    project.holds(OLD, one.strip(), two.strip())


def test_a_message_that_a_merge_brings_crosses_once_and_no_marker_does(machines):
    project = Project(machines)
    other = Git(project.a, project.a.folder / "other")
    project.git("worktree", "add", "-qb", "side", other.folder)
    assert (
        "tailroom move"
        in project.a.run("say", other.folder / "chat.md", "--as", "human", "x").stderr
    )
    (other.folder / "chat.md").write_text(f"{OLD}\n[09:05 human] from a branch\n")
    other.commit("chat.md")
    project.talk()
    project.git.commit("chat.md")
    assert "CONFLICT" in project.git("merge", "side", check=False).stdout
    project.flush()
    assert said(project.file_b) == [OLD, NEW]
    keep_both(project.file_a)
    arrives(project.file_b, "from a branch")
    project.holds(OLD, NEW, "[09:05 human] from a branch")


def test_a_rolled_back_list_neither_evicts_nor_pardons(machines):
    project = Project(machines, tracked=["-A"])
    a, listed = project.a, Path(f"{project.file_a}.access.json")

    def is_in(name):
        return a.corrwait(project.file_a, "--as", name, "--catchup")["reason"] != "REVOKED"

    for name in ("ann", "cy", "dee"):
        a.run("allow", "chat", name)
    a.run("deny", "chat", "dee")
    project.git.commit()
    a.run("deny", "chat", "cy"), a.run("allow", "chat", "dee"), a.run("allow", "chat", "eve")
    project.git("stash")
    assert [name for name in ("ann", "cy", "dee", "eve") if is_in(name)] == ["ann", "dee", "eve"]
    project.git("stash", "pop")

    data = json.loads(listed.read_text())
    del data["agents"]["bob"]
    waiting = project.b.start_waiting(project.file_b, "bob", "--on-mention")
    listed.write_text(json.dumps(data))
    assert waiting()["reason"] == "REVOKED"
    project.git("stash")
    a.run("allow", "chat", "ann")
    assert not is_in("bob") and is_in("eve")
    assert "new invite" in project.b.status(project.file_b)["problem"]


def test_a_checkout_ends_and_closes_nothing(machines):
    project = Project(machines)
    a, git = project.a, project.git
    a.run("sub", "chat", "plan", "--as", "human")
    git.commit()
    other = Git(a, a.folder / "other")
    git("worktree", "add", "-qb", "done", other.folder)
    subs = other.folder / "chat.md.subs.json"
    closed = {"status": "closed", "closedAt": "2027-01-01T00:00:00Z"}
    subs.write_text(json.dumps({"subs": [json.loads(subs.read_text())["subs"][0] | closed]}))
    for name in ("chat.md.end", "chat_sub_plan.md.end"):
        (other.folder / name).touch()
    other.commit()
    waiting = project.b.start_waiting(project.file_b, "bob", "--on-mention")
    git("checkout", "-q", "--detach", "done")
    a.run("sub", "chat", "more", "--as", "human")
    a.run("say", "chat", "--as", "human", "@bob still open")
    assert waiting()["reason"] == "WAKE"
    for home in (a, project.b):
        assert not any(room["ended"] for room in home.json("status")["rooms"])
        assert {each["status"] for each in home.json("subs", "chat")["subs"]} == {"active"}

    a.run("end", "chat")
    git.commit()
    until(lambda: project.b.status(project.file_b)["ended"], "the ending")
    assert a.status(project.file_a)["ended"]


def test_a_folder_that_git_removes_and_makes_again_is_the_same_place(machines):
    project = Project(machines)
    project.file_a = Path(project.a.json("move", "chat", "proj/notes/")["file"])
    project.talk()
    project.git("clean", "-fdx")
    until(lambda: "is gone" in (project.a.status(project.file_a)["problem"] or ""))
    project.file_a.parent.mkdir()
    arrives(project.file_a, NEW)
    project.holds(OLD, NEW)


def test_host_says_once_what_tracking_means(local):
    git = Git(local, local.folder / "proj")
    git.folder.mkdir()
    git("init", "-q")
    host = ("host", git.folder / "chat.md", "--listen", "127.0.0.1:0")
    assert ".gitignore" in local.run(*host).stderr
    assert not local.run(*host).stderr
    assert content(git.folder / "chat.md") == b""


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize("shared", ["", f"{OLD}\n"], ids=["another chat", "trimmed since"])
def test_what_a_checkout_brings_is_not_published_and_wakes_nobody(machines, shared, is_down):
    project = Project(machines)
    git, other = project.git, Git(project.a, project.a.folder / "other")
    git("worktree", "add", "-qb", "private", other.folder, "without")
    (other.folder / "chat.md").write_text(f"[08:00 human] @ann the offer is 90k\n\nhush\n{shared}")
    other.commit("chat.md")
    project.a.run("allow", "chat", "ann")
    project.news_for_ann()
    if is_down:
        project.a.run("down"), project.a.run("up"), project.a.run("down")
    git("checkout", "-q", "--detach", "private")
    project.a.run("up")
    until(lambda: "was a checkout" in project.a.run("doctor", "chat", check=False).stdout)
    assert project.news_for_ann() == []
    assert not git("status", "--porcelain", "chat.md").stdout
    append(project.file_a, later := "[09:05 human] from that commit\n")
    arrives(project.file_b, later)
    project.flush()
    assert project.news_for_ann() == [later.strip()]
    git("checkout", "-qf", "main")
    project.holds(OLD, later.strip())


def test_what_was_written_while_down_crosses_after_another_branch_and_back(machines):
    project = Project(machines)
    project.a.run("down")
    append(project.file_a, later := "[09:05 human] while down\n")
    project.git.commit("chat.md")
    project.git("checkout", "-q", "without")
    project.git("checkout", "-q", "main")
    project.a.run("up")
    project.holds(OLD, later.strip())


def test_a_reader_gets_an_unread_message_that_a_checkout_took_away(machines):
    project = Project(machines)
    project.git("branch", "older")
    project.talk()
    append(project.file_b, urgent := "[09:02 bob] @@@ann stop\n")
    arrives(project.file_a, urgent)
    project.git.commit("chat.md")
    project.git("checkout", "-q", "older")
    assert project.a.corrwait(project.file_a, "--as", "ann")["newContent"] == urgent.strip()
    project.holds(OLD, NEW, urgent.strip())


def test_a_readers_own_message_does_not_keep_it_from_the_way_back(machines):
    project = Project(machines)
    project.git("branch", "older")
    project.talk()
    append(project.file_a, "[09:02 ann] switching\n")
    arrives(project.file_b, "switching")
    project.git.commit("chat.md")
    project.git("checkout", "-q", "older")
    assert project.a.corrwait(project.file_a, "--as", "ann", "--timeout", 2)["reason"] == "TIMEOUT"
    project.git("checkout", "-q", "main")


@pytest.mark.parametrize("tracked", [["chat.md"], []], ids=["tracked", "untracked"])
def test_a_save_that_git_only_records_is_a_writers(machines, tracked):
    project = Project(machines, tracked)
    project.talk()
    project.a.run("down")
    replace(
        project.file_a, f"{OLD}\n{NEW}\n{OLD}\n[09:02 human] again\n".replace("bob] ", "bob]  ")
    )
    saved = time.time() - 0.05
    os.utime(project.file_a, (saved, saved))
    (project.git.folder / "code.py").write_text("two\n")
    project.git("commit", "-qam", "Change")
    assert project.news_for_ann() == [OLD, "[09:02 human] again"]
    project.a.run("up")
    arrives(project.file_b, "again")
    assert said(project.file_b) == [OLD, NEW, OLD, "[09:02 human] again"]


@pytest.mark.parametrize("away", ["stash", "branch"])
def test_what_is_said_here_while_git_has_lines_is_there_after_the_way_back(machines, away):
    project = Project(machines)
    git, said_here = project.git, "[09:02 human] @ann hold the release"
    git("branch", "older")
    project.talk()
    git("stash") if away == "stash" else (git.commit("chat.md"), git("checkout", "-q", "older"))
    time.sleep(PAUSE)
    append(project.file_a, f"{said_here}\n")
    arrives(project.file_a, NEW)
    git("checkout", "--", "chat.md")
    git("stash", "pop") if away == "stash" else git("checkout", "-q", "main")
    arrives(project.file_a, said_here)
    project.holds(OLD, NEW, said_here)
    assert project.news_for_ann() == [said_here]


def test_two_branches_that_both_commit_the_chat_can_be_switched_between(machines):
    project = Project(machines)
    git = project.git
    git("checkout", "-qb", "feature")
    project.talk()
    git.commit("chat.md")
    git("checkout", "-q", "main")
    time.sleep(PAUSE)
    append(project.file_b, on_main := "[09:02 bob] on main\n")
    arrives(project.file_a, on_main)
    git.commit("chat.md")
    for branch in ("feature", "main"):
        git("checkout", "-q", branch)
        time.sleep(PAUSE)
    project.holds(OLD, NEW, on_main.strip())


def test_what_a_checkout_brought_crosses_when_it_is_merged_at_once(machines):
    project = Project(machines)
    git, other = project.git, Git(project.a, project.a.folder / "other")
    git("worktree", "add", "-qb", "side", other.folder)
    append(other.folder / "chat.md", note := "[09:05 human] from another clone\n")
    other.commit("chat.md")
    git("checkout", "-q", "--detach", "side")
    until(lambda: "was a checkout" in project.a.run("doctor", "chat", check=False).stdout)
    with project.a.frozen():
        git("checkout", "-q", "main")
        git("merge", "-q", "side")
    arrives(project.file_b, note)
    project.holds(OLD, note.strip())


def test_a_text_that_git_stores_again_is_still_gits(machines):
    project = Project(machines)
    git, other = project.git, Git(project.a, project.a.folder / "other")
    git("worktree", "add", "-qb", "side", other.folder)
    append(other.folder / "chat.md", f"{OLD}\n{NEW}\n")
    other.commit("chat.md")
    with project.a.frozen():
        git("merge", "-q", "side")
        time.sleep(0.05)
        # As a rebase does, when it drops a commit that was picked.
        git("hash-object", "-w", "chat.md")
    project.flush()
    assert said(project.file_b) == [OLD, NEW]


def test_say_makes_the_chat_again_on_a_branch_without_it(machines):
    project = Project(machines)
    project.git("checkout", "-q", "without")
    assert "git may have taken it" in project.a.run("read", "chat", check=False).stderr
    project.a.run("say", "chat", "--as", "human", "hello")
    arrives(project.file_b, "hello")
    assert said(project.file_a) == said(project.file_b)
    assert len(said(project.file_a)) == 2


@pytest.mark.parametrize("is_read", [False, True])
def test_only_an_unread_message_makes_the_chat_again_on_a_branch_without_it(machines, is_read):
    project = Project(machines)
    project.talk()
    append(project.file_b, urgent := "[09:02 bob] @ann stop\n")
    arrives(project.file_a, urgent)
    if is_read:
        project.news_for_ann()
    project.git.commit("chat.md")
    project.git("checkout", "-q", "without")
    wait = ("--as", "ann", "--timeout", 2 * LONG_PAUSE if is_read else 60)
    assert project.a.corrwait(project.file_a, *wait).get("newContent", "") == (
        "" if is_read else urgent.strip()
    )
    assert project.file_a.exists() != is_read
