"""Clones of a project, and asking for claims in them."""

import copy
import json
import subprocess


def git(folder, *args):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, args)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def repository(folder):
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "src/app.py").touch()
    for step in (["init"], ["add", "src"], ["commit", "-m", "Start"]):
        git(folder, *step)
    return folder


def at(home, folder):
    """The same machine, with its commands run in that folder."""
    moved = copy.copy(home)
    moved.folder = folder
    return moved


def in_clone(home):
    return at(home, repository(home.folder / "project"))


def verdict(child):
    """The JSON of a running `claim` or `release`, whose exit code must agree with it."""
    out, err = child.communicate(timeout=120)
    assert out, err
    result = json.loads(out)
    assert child.returncode == (result["status"] == "refused"), result
    return result


def claim(home, room, name, *args, command="claim", **options):
    return verdict(home.popen(command, room, "--as", name, "--json", *args, **options))


def held(home, room, **options):
    return {each["path"]: each["holder"] for each in home.json("claims", room, **options)["claims"]}


def race(path, *racers):
    """Each racer is a home, a room and a name. Returns the one name that was granted."""
    children = [home.popen("claim", room, path, "--as", n, "--json") for home, room, n in racers]
    results = dict(zip((name for *_, name in racers), map(verdict, children), strict=True))
    [winner] = [name for name, result in results.items() if result["granted"]]
    assert all(results[name]["holder"] == winner for name in results if name != winner), results
    return winner
