"""Git commands that follow each other faster than a bridge looks, or while none runs."""

import time
from pathlib import Path

import pytest

from tests.healing.test_git import LONG_PAUSE, NEW, OLD, PAUSE, Git, Project, keep_both
from tests.support.homes import append, arrives, content, until

PUSHED, DRAFT = "[09:10 carl] pushed to the team", "[09:11 carl] only on a branch"


class Team(Project):
    """The project's `origin` has PUSHED on main, and DRAFT on a branch. Both are fetched."""

    def __init__(self, machines):
        super().__init__(machines)
        self.a.run("allow", "chat", "ann")
        self.news_for_ann()
        origin = Git(self.a, self.a.folder / "origin")
        self.git("clone", "-q", ".", origin.folder)
        for branch, line in [("draft", DRAFT), ("main", PUSHED)]:
            origin("checkout", "-qB", branch, "origin/main")
            append(origin.folder / "chat.md", f"{line}\n")
            origin.commit()
        self.git("remote", "add", "origin", origin.folder)
        self.git("checkout", "-qb", "feature")
        (self.git.folder / "code.py").write_text("two\n")
        self.git.commit("code.py")

    def run(self, commands):
        for command in ["fetch origin", *commands.split(" && ")]:
            self.git(*command.split())

    def published(self):
        self.flush()
        return [each for each in (PUSHED, DRAFT) if each.encode() in content(self.file_b)]


@pytest.mark.parametrize("is_down", [False, True], ids=["up", "down"])
@pytest.mark.parametrize(
    ("commands", "published"),
    [
        ("switch main && merge origin/main && switch -c next", [PUSHED]),
        ("merge --no-edit origin/main && switch -c next", [PUSHED]),
        ("switch -c next origin/main", [PUSHED]),
        ("fetch origin main:main && switch main", [PUSHED]),
        ("switch main && merge origin/draft", [DRAFT]),
        ("switch draft", []),
        ("switch draft && merge --no-edit feature", []),
        ("switch draft && rebase feature", []),
    ],
)
def test_what_is_published_does_not_depend_on_speed(machines, commands, published, is_down):
    team = Team(machines)
    if is_down:
        team.a.run("down")
        team.run(commands)
        team.a.run("up")
    else:
        with team.a.frozen():
            team.run(commands)
    assert team.published() == published


def test_a_merge_into_a_branch_with_the_same_chat_is_published(machines):
    team = Team(machines)
    team.run("switch -c other main && commit --allow-empty -m Nothing && switch feature")
    with team.a.frozen():
        team.git("switch", "other")
        # Longer than a tick of the file system's clock.
        time.sleep(0.02)
        team.git("merge", "--no-edit", "origin/draft")
    assert team.published() == [DRAFT]


def test_a_stash_that_conflicts_doubles_nothing_and_wakes_nobody_again(machines):
    team = Team(machines)
    append(team.file_b, f"{NEW}\n")
    arrives(team.file_a, NEW)
    assert team.news_for_ann() == [NEW]
    for command in ("stash", "pull --no-rebase --no-edit origin main", "stash pop"):
        done = team.git(*command.split(), check=False)
        time.sleep(PAUSE)
    assert "CONFLICT" in done.stdout and team.file_a.read_text().count(NEW) == 1
    meanwhile = team.news_for_ann()
    keep_both(team.file_a)
    team.holds(OLD, NEW, PUSHED)
    assert meanwhile + team.news_for_ann() == [PUSHED]


def test_a_message_that_a_branch_has_twice_stays_one_if_written_to_while_down(machines):
    project = Project(machines)
    project.talk()
    project.git.commit("chat.md")
    other = Git(project.a, project.a.folder / "other")
    project.git("worktree", "add", "-qb", "side", other.folder)
    append(other.folder / "chat.md", f"{NEW}\n")
    other.commit("chat.md")
    other("checkout", "-q", "--detach")
    project.a.run("down")
    project.git("checkout", "-q", "side")
    time.sleep(0.02)
    append(project.file_a, later := "[09:05 human] while down\n")
    project.a.run("up")
    arrives(project.file_b, later)
    assert content(project.file_b).decode() == f"{OLD}\n{NEW}\n{later}"


def in_a_folder(machines):
    project = Project(machines, tracked=[])
    project.file_a = Path(project.a.json("move", "chat", "proj/docs/")["file"])
    for sidecar in project.file_a.parent.glob("chat.md.*"):
        project.git("add", sidecar)
    project.talk()
    project.git.commit()
    project.git("checkout", "-q", "without")
    return project


@pytest.mark.parametrize("writer", ["guest", "host"])
def test_a_message_makes_the_chat_again_on_a_branch_without_its_folder(machines, writer):
    project = in_a_folder(machines)
    home, name = (project.b, "bob") if writer == "guest" else (project.a, "ann")
    home.run("say", "chat", "--as", name, "are you there")
    for file in (project.file_a, project.file_b):
        arrives(file, "are you there")
        assert content(file).count(NEW.encode()) == 1


def test_the_way_back_from_a_branch_without_the_folder_is_free(machines):
    project = in_a_folder(machines)
    until(project.file_a.parent.exists)
    time.sleep(LONG_PAUSE)
    project.git("checkout", "-q", "main")
    project.holds(OLD, NEW)


@pytest.mark.parametrize("command", [["stash"], ["checkout", "-qf", "without"]], ids=str)
def test_a_single_look_gets_an_unread_message_that_git_took_away(machines, command):
    project = Project(machines)
    project.talk()
    append(project.file_b, (urgent := "[09:02 bob] @@@ann stop") + "\n")
    arrives(project.file_a, urgent)
    project.git(*command)
    time.sleep(0 if project.file_a.exists() else LONG_PAUSE)
    assert project.news_for_ann() == [urgent]


def test_short_lines_that_are_appended_after_a_stash_while_down_all_cross(machines):
    project, ok = Project(machines), "[10:00 human] ok"
    append(project.file_a, f"{ok}\n")
    arrives(project.file_b, ok)
    project.a.run("down")
    project.git("stash")
    project.git("stash", "pop")
    time.sleep(LONG_PAUSE)
    append(project.file_a, f"{(new := '[10:01 human] what else is left to do')}\n{ok}\n{ok}\n")
    project.a.run("up")
    project.holds(OLD, ok, new, ok, ok)
