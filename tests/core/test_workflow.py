import subprocess

from tests.support.peers import program
from tests.support.wheels import ROOT


def test_actionlint_accepts_the_github_workflow():
    command = [program("actionlint"), ROOT / ".github/workflows/test.yml"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
