"""The first release, built from git history. It wrote version 1 of every format.

def test_upgrade(machines, released):
    home = machines("a", bin=released)  # its commands and background process are the release's
    ...
    home.upgrade()                      # later commands are today's; running processes stay
"""

from tests.support import wheels
from tests.support.wheels import ROOT, run

COMMIT = "346e844"


def build(tmp_path_factory):
    """Returns the folder of the release's `tailroom`, `corrwait` and `python`."""

    def fill(folder):
        source = folder / "source"
        source.mkdir(exist_ok=True)
        run("tar", "-xf", "-", input=run("git", "archive", COMMIT, cwd=ROOT), cwd=source)
        wheels.install(wheels.build(source), folder / "venv")

    return wheels.once(tmp_path_factory, "released", fill) / "venv/bin"
