"""A wheel holds the whole product, and runs outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.support import homes
from tests.support.homes import append

ROOT = Path(__file__).parents[2]
PARTS = ("tailroom", "bridge", "cli", "join", "relay")


def test_an_installed_wheel_runs_the_readmes_example(machines, tmp_path, monkeypatch):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)

    source, venv = tmp_path / "source", tmp_path / "venv"
    shipped = set()
    for part in PARTS:
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
        files = [each.relative_to(source) for each in (source / part).rglob("*") if each.is_file()]
        shipped |= {str(each if part == "tailroom" else "tailroom" / each) for each in files}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name
    } == shipped

    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", wheel)
    # The libraries come from this environment. A plain path does not bring its editable install.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setattr(homes, "BIN", venv / "bin")
    pair = machines.pair()
    result = pair.b.start_waiting(pair.file_b, "bob")
    append(pair.file_a, "[14:23 human] @bob hello\n")
    assert result()["newContent"] == "[14:23 human] @bob hello"
