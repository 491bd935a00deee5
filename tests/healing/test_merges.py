"""Real merges of a chat whose messages were edited or forgotten on one side."""

import time

import pytest

from tailroom.chat import writes
from tailroom.platform import disk
from tests.healing.test_git import OLD, PAUSE, Git, Project, keep_both
from tests.support.homes import append, arrives, content, replace, until

SECRET = "[09:01 human] to log in to the staging box, use the key {}".format
LATER, BRANCH = "[09:02 human] later", "[09:03 human] from a branch, for @ann"


def diverged(machines, ours, theirs, common="", has_read=False):
    """Each is a function of the chat's text. `side` is the branch that has `theirs`."""
    project = Project(machines)
    project.a.run("allow", "chat", "ann")
    append(project.file_a, common)
    arrives(project.file_b, common)
    if has_read:
        project.news_for_ann()
    project.git("commit", "-qam", "Talk", "--allow-empty")
    other = Git(project.a, project.a.folder / "other")
    project.git("worktree", "add", "-qb", "side", other.folder)
    replace(other.folder / "chat.md", theirs(project.file_a.read_text()))
    other.commit("chat.md")
    replace(project.file_a, ours(project.file_a.read_text()))
    until(lambda: ours(f"{OLD}\n{common}").splitlines()[-1].encode() in content(project.file_b))
    project.git.commit("chat.md")
    project.news_for_ann()
    return project


def shown(home):
    return [line for line in home.run("read", "chat").stdout.splitlines() if "flush" not in line]


def merge(project, how):
    if how == "union":
        (project.git.folder / ".git/info/attributes").write_text("chat.md merge=union\n")
        project.git("merge", "--no-edit", "side")
    else:
        merged = project.git("-c", f"merge.conflictStyle={how}", "merge", "side", check=False)
        assert "CONFLICT" in merged.stdout
        time.sleep(PAUSE)
        assert project.news_for_ann() == []
        keep_both(project.file_a)
    time.sleep(PAUSE)


@pytest.mark.parametrize(("how", "has_read"), [("merge", True), ("diff3", False), ("union", False)])
def test_a_merge_does_not_bring_a_redacted_secret_back(machines, how, has_read):
    project = diverged(
        machines,
        lambda text: text.replace("sk-live", "REDACTED") + f"{LATER}\n",
        lambda text: f"{text}{BRANCH}\n",
        common=SECRET("sk-live") + "\n",
        has_read=has_read,
    )
    merge(project, how)
    arrives(project.file_b, BRANCH)
    project.flush()
    assert content(project.file_b).count(b"sk-live") == 1
    assert project.news_for_ann() == [BRANCH]
    for home in (project.b, project.a):
        assert [each for each in shown(home) if "staging" in each and "REDACTED" not in each] == []


@pytest.mark.parametrize("how", ["merge", "union"])
def test_two_messages_that_end_alike_are_merged_whole(machines, how):
    ours, theirs = (f"{each}\nStatus: done\n" for each in (LATER, BRANCH))
    project = diverged(machines, lambda text: text + ours, lambda text: text + theirs)
    merge(project, how)
    arrives(project.file_b, BRANCH)
    project.flush()
    assert content(project.file_b).decode().startswith(f"{OLD}\n{ours}{theirs}")
    assert "⟨edited⟩" not in content(project.file_b).decode()
    assert project.news_for_ann() == theirs.splitlines()


@pytest.mark.parametrize("how", ["merge", "union"])
def test_messages_that_both_sides_have_in_another_order_wake_nobody(machines, how):
    one, two = (f"[09:0{n} human] message number {n}, for @ann\n" for n in (1, 2))
    project = diverged(machines, lambda text: text + one + two, lambda text: text + two + one)
    merge(project, how)
    project.flush()
    assert content(project.file_b).count(b"message number") == 2
    assert "".join(shown(project.a)).count("message number") == 2
    assert project.news_for_ann() == []


def redacted(machines):
    """The secret is in the last commit alone, and ann has read both versions."""
    project = Project(machines)
    project.a.run("allow", "chat", "ann")
    append(project.file_a, f"{SECRET('below')}\n  key: sk-live\n  mind the quota\n{LATER}\n")
    arrives(project.file_b, LATER)
    project.git.commit("chat.md")
    project.news_for_ann()
    replace(project.file_a, project.file_a.read_text().replace("sk-live", "REDACTED"))
    arrives(project.file_b, "REDACTED")
    project.news_for_ann()
    return project


def test_an_edit_that_git_throws_away_comes_back(machines):
    project = redacted(machines)
    project.git("reset", "--hard")
    arrives(project.file_a, "REDACTED")
    project.flush()
    assert "sk-live" not in "".join(shown(project.a) + project.news_for_ann())
    assert shown(project.a).count("  key: REDACTED") == 1


def test_an_edit_is_stashed_and_popped(machines):
    project = redacted(machines)
    before = content(project.file_a)
    project.git("stash")
    time.sleep(PAUSE)
    project.git("stash", "pop")
    time.sleep(PAUSE)
    assert content(project.file_a) == before
    project.flush()
    assert [content(each).count(b"REDACTED") for each in (project.file_a, project.file_b)] == [1, 1]


def test_a_conflict_that_is_resolved_while_the_bridge_is_down_doubles_nothing(machines):
    one, two = (f"[09:0{n} human] message number {n}, for @ann\n" for n in (1, 2))
    project = diverged(machines, lambda text: text + one + two, lambda text: text + two + one)
    project.a.run("down")
    assert "CONFLICT" in project.git("merge", "side", check=False).stdout
    keep_both(project.file_a)
    time.sleep(2.5)
    project.git("commit", "-qam", "Merge")
    project.a.run("up")
    project.flush()
    assert content(project.file_b).count(b"message number") == 2
    assert "".join(shown(project.a)).count("message number") == 2
    assert project.news_for_ann() == []


def test_what_a_rebase_brings_into_a_conflict_stays_out_if_it_is_aborted(machines):
    project = diverged(machines, lambda text: f"{text}{LATER}\n", lambda text: f"{text}{BRANCH}\n")
    assert "CONFLICT" in project.git("rebase", "side", check=False).stdout
    time.sleep(PAUSE)
    assert project.news_for_ann() == []
    project.git("rebase", "--abort")
    project.holds(OLD, LATER)


def test_a_short_line_that_another_mirror_has_signed_is_merged_once(machines):
    def signed(text):
        return f"{text}[09:02 human] ⟨continued⟩\ndone\n{LATER}\n[09:04 human] theirs\n"

    project = diverged(machines, lambda text: f"{text}done\n{LATER}\n", signed)
    merge(project, "union")
    arrives(project.file_b, "theirs")
    project.flush()
    assert content(project.file_b).count(b"done") == 1


def test_a_message_that_a_merge_has_doubled_is_given_and_restored_once(machines):
    project = Project(machines)
    git, other = project.git, Git(project.a, project.a.folder / "other")
    project.a.run("allow", "chat", "ann")
    project.news_for_ann()
    git("branch", "older")
    git("worktree", "add", "-qb", "side", other.folder)
    append(other.folder / "chat.md", f"{LATER}\n{BRANCH}\n{LATER}\n")
    other.commit("chat.md")
    append(project.file_a, f"{LATER}\n")
    arrives(project.file_b, LATER)
    git("checkout", "-q", "side", "--", "chat.md")
    git.commit("chat.md")
    arrives(project.file_b, BRANCH)
    assert sorted(project.news_for_ann()) == [LATER, BRANCH]
    git("checkout", "-q", "older")
    project.holds(OLD, LATER, BRANCH)


def test_what_git_took_is_restored_though_it_brings_a_later_message_back(machines):
    project = Project(machines)
    git, other = project.git, Git(project.a, project.a.folder / "other")
    git("branch", "older")
    git("worktree", "add", "-qb", "picked", other.folder)
    append(other.folder / "chat.md", f"{BRANCH}\n")
    other.commit("chat.md")
    for line in (LATER, BRANCH):
        append(project.file_a, f"{line}\n")
        arrives(project.file_b, line)
    git.commit("chat.md")
    for branch in ("older", "picked"):
        git("checkout", "-q", "--detach", branch)
        time.sleep(PAUSE)
    project.holds(OLD, LATER, BRANCH)


def test_a_file_is_not_born_after_it_was_written(tmp_path):
    """A merge often stores a text and writes the chat in one tick of the clock."""
    for n in range(100):
        (file := tmp_path / str(n)).touch()
        assert disk.born_at(str(file)) <= file.stat().st_mtime
        time.sleep(0.002)


def test_an_edit_that_a_merge_has_doubled_shows_once_after_the_next_save(machines):
    project = redacted(machines)
    project.git.commit("chat.md")
    project.git("checkout", "-qb", "old", "HEAD~1")
    append(project.file_b, "[09:05 bob] on the old branch\n")
    arrives(project.file_a, "on the old branch")
    project.git.commit("chat.md")
    project.git("checkout", "-q", "main")
    merge_back = project.git("merge", "--no-edit", "old", check=False)
    time.sleep(PAUSE)
    replace(project.file_a, project.file_a.read_text())
    project.flush()
    assert project.file_a.read_text().count("REDACTED") == 2, merge_back.stdout
    assert "".join(shown(project.a)).count("REDACTED") == 1


@pytest.mark.parametrize("copies", [1, 2])
def test_a_message_that_a_merge_has_doubled_is_edited_once(machines, copies):
    project, bare = Project(machines), "please rerun the whole build on the staging box"
    lines = [SECRET("sk-live"), LATER, bare]
    for line in lines:
        append(project.file_b if line == bare else project.file_a, f"{line}\n")
        for file in (project.file_a, project.file_b):
            arrives(file, line)
    other, text = Git(project.a, project.a.folder / "other"), project.file_a.read_text()
    project.git("worktree", "add", "-qb", "side", other.folder)
    replace(other.folder / "chat.md", f"{text}{text.removeprefix(OLD).lstrip()}{BRANCH}\n")
    other.commit("chat.md")
    project.git("checkout", "-q", "side", "--", "chat.md")
    arrives(project.file_b, BRANCH)
    replace(project.file_a, project.file_a.read_text().replace("sk-live", "REDACTED", copies))
    arrives(project.file_b, "REDACTED")
    project.flush()
    for text in (project.file_b.read_text(), "".join(shown(project.a))):
        assert [text.count(each) for each in ("REDACTED", LATER, bare)] == [1, 1, 1]
    assert "sk-live" not in "".join(shown(project.a))


def test_a_line_that_is_restored_below_an_edit_wakes_nobody_again(machines):
    project, bare = Project(machines), "please rerun the build"
    project.a.run("allow", "chat", "ann")
    append(project.file_a, f"{LATER}\n")
    project.git.commit("chat.md")
    project.talk()
    project.git.commit("chat.md")
    for line in (bare, "[09:04 human] on it"):
        time.sleep(writes.FRESH)
        append(project.file_a, f"{line}\n")
        arrives(project.file_b, line)
    project.news_for_ann()
    replace(project.file_a, project.file_a.read_text().replace("later", "later on"))
    arrives(project.file_b, "later on")
    project.flush()
    project.news_for_ann()
    project.git("reset", "--hard")
    arrives(project.file_a, "on it")
    assert project.news_for_ann() == []


def test_an_entry_that_a_merge_doubles_in_a_newest_first_log_is_read_once(machines):
    a, entry = machines("a"), "## 2027-01-04 09:{} - {}\n\n{}\n\n".format
    git, new = Git(a, a.folder), entry(22, "ann", "deploy needs the staging credentials")
    old = "".join(entry(n, ("ann", "cy")[n % 2], f"step {n} is done") for n in (19, 16, 13, 10))
    (file := a.folder / "chat.md").write_text("# Log\n\n" + old)
    git("init", "-qb", "main")
    git.commit("chat.md")
    theirs = machines("b").join(a.invite(a.host(), "bob"))
    git("checkout", "-qb", "side")
    replace(file, "# Log\n\n" + new + old)
    arrives(theirs, new.strip())
    git.commit("chat.md")
    git("checkout", "-q", "main")
    append(theirs, later := entry(25, "bob", "the docs fail to build"))
    arrives(file, later.strip())
    git.commit("chat.md")
    git("merge", "--no-edit", "side")
    append(theirs, last := entry(28, "bob", "mended"))
    arrives(file, last.strip())
    assert file.read_text().count("deploy needs") == 2
    assert a.run("read", "chat").stdout.count("deploy needs") == 1
