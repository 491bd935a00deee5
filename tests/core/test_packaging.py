"""A wheel holds the whole product, and runs the README's example however it is installed."""

import os
import shutil
import zipfile

import pytest

from tests.support import wheels
from tests.support.homes import append, arrives
from tests.support.peers import TOOLS, program
from tests.support.wheels import ROOT, run

PARTS = ("tailroom", "bridge", "cli", "join", "relay")


def copy_source(source):
    for part in PARTS:
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = wheels.once(tmp_path_factory, "wheel", lambda at: wheels.build(copy_source(at)))
    return next(folder.glob("dist/*.whl"))


def run_the_example(machines, bin, **env):
    a, b = (machines(name, bin=bin, **env) for name in "ab")
    printed = a.run("host", "chat.md", "--invite", "bob", "--listen", "127.0.0.1:0").stdout
    b.run("join", next(word for word in printed.split() if word.startswith("tr1_")))
    result = b.start_waiting(b.home / "rooms/chat.md", "bob")
    append(a.folder / "chat.md", "[14:23 human] @bob hello\n")
    assert result()["newContent"] == "[14:23 human] @bob hello"
    b.run("say", "chat", "hello yourself")
    arrives(a.folder / "chat.md", "bob] hello yourself\n")


def test_the_wheel_has_every_file(wheel, tmp_path):
    source = copy_source(tmp_path)
    files = {
        each.relative_to(source).as_posix() for each in source.glob("*/**/*") if each.is_file()
    }
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert shipped == {
        name if name.startswith("tailroom/") else f"tailroom/{name}" for name in files
    }


def test_this_python(machines, wheel, tmp_path):
    run_the_example(machines, wheels.install(wheel, tmp_path / "venv"))


def offline(folder):
    """Has installers write only in the folder, and take the libraries that .ci/tools fetched."""
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(TOOLS / "wheels"),
        "PIPX_HOME": str(folder / "pipx"),
        "PIPX_BIN_DIR": str(folder / "bin"),
        "PIPX_MAN_DIR": str(folder / "man"),
        "PIPX_DEFAULT_BACKEND": "pip",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(TOOLS / "wheels"),
        "UV_CACHE_DIR": str(folder / "cache"),
        "UV_TOOL_DIR": str(folder / "uv"),
        "UV_TOOL_BIN_DIR": str(folder / "bin"),
        "HOME": str(folder),
    }


@pytest.mark.parametrize("version", ["3.11", "3.14"])
def test_pip_on_conda_forges_python(machines, wheel, tmp_path, version):
    run(program(f"python{version}"), "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", wheel, env=os.environ | offline(tmp_path))
    run_the_example(machines, tmp_path / "venv/bin")


@pytest.mark.parametrize("installer", ["pipx", "uv tool"])
def test_installers(machines, wheel, tmp_path, installer):
    name, *words = installer.split()
    command = [program(name), *words, "install", "--python", program("python3.14"), wheel]
    run(*command, env=os.environ | offline(tmp_path))
    run_the_example(machines, tmp_path / "bin")


def test_uvx(machines, wheel, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("tailroom", "corrwait"):
        uvx = f"'{program('uvx')}' --quiet --python '{program('python3.14')}' --from '{wheel}'"
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nexec {uvx} {name} "$@"\n')
        (tmp_path / "bin" / name).chmod(0o755)
    run_the_example(machines, tmp_path / "bin", **offline(tmp_path))
