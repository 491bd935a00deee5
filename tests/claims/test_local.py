"""Claims in a room that is only a file."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import tailroom
from tests.agents.support import chat_in, mcp
from tests.claims.support import at, claim, git, held, in_clone, race, repository
from tests.support.homes import append, until


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture
def rooms(project):
    (file := project / "chat.md").touch()
    return [tailroom.open_room(file, name) for name in ("ann", "bob")]


def test_a_claim_is_granted_refused_renewed_and_released(local):
    home = in_clone(local)
    file = chat_in(home)
    said = home.run("claim", file, "src/app.py", "--as", "ann")
    assert (said.stdout, said.stderr) == ("Claimed `src/app.py` for 30m.\n", "")
    refused = claim(home, file, "bob", "README.md", "src")
    assert (refused["granted"], refused["holder"]) == (False, "ann")
    assert claim(home, file, "bob", "src/app.py", command="release")["holder"] == "ann"
    assert held(home, file) == {"src/app.py": "ann"}
    assert claim(home, file, "ann", "src/app.py", "--for", "2h")["granted"]
    assert "src/app.py  ann     2h" in home.run("claims", file).stdout
    assert claim(home, file, "ann", command="release")["granted"]
    assert claim(home, file, "bob", "src")["granted"]
    assert [line[7:] for line in file.read_text().splitlines()] == [
        "ann] ⟨claims⟩ `src/app.py` for 30m",
        "ann] ⟨releases⟩ `src/app.py`",
        "bob] ⟨claims⟩ `src` for 30m",
    ]
    assert not (local.home / "process.lock").exists()
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=home.folder, text=True)
    assert status == "?? chat.md\n"


def test_of_those_who_race_on_one_file_one_is_granted(machines, project, rooms):
    file = rooms[0].file
    winner = race("a", *((at(machines(name), project), file, name) for name in ("x", "y", "z")))
    assert [each.holder for each in rooms[0].claims()] == [winner]
    start = Barrier(8)

    def claim_each(number):
        room = tailroom.open_room(file, f"n{number}")
        return [start.wait() * 0 + room.claim(f"f{turn}").granted for turn in range(10)]

    with ThreadPoolExecutor(8) as pool:
        assert list(map(sum, zip(*pool.map(claim_each, range(8)), strict=True))) == [1] * 10


def test_every_way_to_give_a_path_names_one_claim(project, rooms, monkeypatch):
    ann, bob = rooms
    beside = project.parent
    git(project, "worktree", "add", beside / "tree")
    git(project, "worktree", "add", project / ".trees/inner")
    git(beside, "clone", project, "clone")
    (beside / "linked").symlink_to(project)
    (project / "alias").symlink_to("src")
    assert ann.claim("src/new.py")
    for cwd, path in [
        (project, "./src//new.py"),
        (project, "src/"),
        (project, "."),
        (project, "alias/new.py"),
        (project, "SRC/New.py"),
        (project / "src", "new.py"),
        (project / "src", "../src/new.py"),
        (beside, project / "src/new.py"),
        (beside, "linked/src/new.py"),
        (beside / "tree", "src/new.py"),
        (beside / "clone/src", "new.py"),
        (project, ".trees/inner/src/new.py"),
    ]:
        monkeypatch.chdir(cwd)
        assert bob.claim(path).holder == "ann", (cwd, path)
    git(project, "submodule", "add", beside / "clone", "vendor")
    others = bob.claim("src/new.pyi", "sr", "vendor/src/new.py")
    assert others and [each.path for each in others.claims][-1] == "vendor/src/new.py"
    assert ann.claim("sr/deep/er.py").holder == "bob"
    assert [each.path for each in bob.release("src").claims] == ["src/new.pyi"]


def test_outside_git_paths_count_from_the_chat_or_the_current_folder(tmp_path, monkeypatch):
    for folder in ("work/src", "copy"):
        (tmp_path / folder).mkdir(parents=True)
    (file := tmp_path / "work/chat.md").touch()
    monkeypatch.chdir(tmp_path / "work/src")
    result = tailroom.open_room(file, "ann").claim("a.py")
    assert result.claims[0].path == "src/a.py" and "no git repository" in result.warnings[0]
    monkeypatch.chdir(tmp_path / "copy")
    bob = tailroom.open_room(file, "bob")
    assert bob.claim("src/a.py").holder == "ann"
    with pytest.raises(tailroom.TailroomError, match="no git repository"):
        bob.claim("../elsewhere")


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_an_empty_git_that_a_sandbox_made_is_no_repository(tmp_path, monkeypatch, make):
    make(tmp_path / ".git")
    (tmp_path / "work").mkdir()
    (file := tmp_path / "work/chat.md").touch()
    monkeypatch.chdir(file.parent)
    assert tailroom.open_room(file, "ann").claim("a.py").claims[0].path == "a.py"


@pytest.mark.parametrize(
    ("paths", "seconds", "cause"),
    [
        ([], 60, "nothing to claim"),
        ([""], 60, "not a path"),
        (["a\n[10:00 human] b"], 60, "not printable"),
        (["caf\udce9"], 60, "not printable"),
        (["src/*.py"], 60, "pattern"),
        (["a/" * 600], 60, "1000 bytes"),
        (list(map(str, range(201))), 60, "at most 200"),
        *((["a"], seconds, "24 hours") for seconds in (0, -1, 86401, float("nan"))),
    ],
)
def test_bad_requests_name_their_cause(rooms, paths, seconds, cause):
    with pytest.raises(tailroom.TailroomError, match=cause):
        rooms[0].claim(*paths, seconds=seconds)
    assert not rooms[0].claims() and not rooms[0].read()


def test_a_claim_ends_with_its_time_and_with_deny(local, rooms):
    ann, bob = rooms
    assert ann.claim("brief", seconds=0.2) and ann.claim("long")
    until(lambda: bob.claim("brief"), "the claim to expire")
    local.run("deny", ann.file, "ann")
    local.run("allow", ann.file, "ann")
    assert [each.holder for each in bob.claims()] == ["bob"]


def test_a_sub_room_has_its_parents_claims(local, rooms):
    ann, _ = rooms
    assert ann.claim("src")
    sub = local.json("sub", ann.file, "side", "--as", "ann")["file"]
    assert tailroom.open_room(sub, "bob").claim("src/app.py").holder == "ann"


def test_rows_that_are_no_claims_are_passed_over(project, rooms):
    ann, bob = rooms
    assert ann.claim("a")
    stored = json.loads((path := project / ".tailroom-claims/chat.md.json").read_text())
    stored["rows"] += [7, [1, 2, 3], ["b", "x y", 9e99], ["c\n", "cy", 9e99], ["d", "cy", "soon"]]
    path.write_text(json.dumps(stored))
    assert [each.path for each in bob.claims()] == ["a"]


@pytest.mark.parametrize(
    "opening",
    [
        "[10:00 bob] hi\n",
        "## @bob · 10:00 AM\n\nhi\n",
        "## Round 1 — bob → ann\n\nhi\n\n---\n",
        "".join(
            f"### 2026-01-0{n} 10:00 · {name}\n\nhi\n\n"
            for n, name in enumerate(["ann", "bob"] * 3, 1)
        ),
    ],
)
def test_a_claims_line_wakes_nobody_and_comes_with_the_next_wake(rooms, opening):
    ann, bob = rooms
    append(ann.file, opening)
    assert ann.claim("@bob/x", "a`@bob") and ann.release("@bob/x")
    assert bob.wait(0).reason == bob.wait(0, on_mention=True).reason == "TIMEOUT"
    ann.say("⟨claims⟩ `x` and I mean it")
    assert [each.text[:9] for each in bob.wait(0).messages] == [
        "⟨claims⟩ ",
        "⟨releases",
        "⟨claims⟩ ",
    ]


def test_a_claims_line_answers_no_question(rooms):
    ann, bob = rooms
    bob.say("here")
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(ann.ask, "@bob which file?", 60)
        until(lambda: asked.done() or len(bob.read()) == 2)
        assert bob.claim("a.py")
        bob.say("that one")
        assert asked.result().text == "that one"


async def test_the_mcp_tool_claims_lists_and_releases(local):
    home = in_clone(local)
    file = chat_in(home)
    assert claim(home, file, "ann", "docs")["granted"]
    async with mcp(home) as call:
        await call("join", room=str(file), name="bob")
        assert "ann holds `docs`" in await call("claim", paths=["docs/a.md"])
        assert await call("claim", paths=["src"], minutes=5) == "Claimed `src` for 5m."
        assert "bob holds `src`" in await call("claim", paths=[])
        assert await call("claim", paths=[], minutes=0) == "Released `src`."
        assert "24 hours" in await call("claim", paths=["src"], minutes=-1, fails=True)
