import os
import subprocess
import uuid

import pytest

from tailroom.cli.catalog import COMMANDS
from tailroom.state.room_record import Record
from tests.support.homes import BIN, Home, until
from tests.support.peers import program

SHELLS = {
    "bash": ("bash --norc", 'eval "$(tailroom completion bash)"'),
    "zsh": ("zsh -f", 'autoload -U compinit; compinit -uD; eval "$(tailroom completion zsh)"'),
    "fish": ("fish --no-config", "tailroom completion fish | source"),
}
FILES = ["my notes.md", "offered", "own-home/"]


@pytest.fixture(autouse=True)
def rooms(own_home, tmp_path):
    (tmp_path / "my notes.md").touch()
    for label in ("planning", "review"):
        Record.of({"file": f"/chats/{label}.md", "label": label}).save()


@pytest.fixture
def complete(tmp_path):
    def ask(line):
        env = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_IFS": "\n", "_ARGCOMPLETE_SHELL": "fish"}
        env |= {"_ARGCOMPLETE_STDOUT_FILENAME": "offered", "_ARGCOMPLETE_SUPPRESS_SPACE": "1"}
        env |= {"COMP_LINE": line, "COMP_POINT": str(len(line))}
        subprocess.run([BIN / "tailroom"], env=os.environ | env, cwd=tmp_path, check=True)
        return sorted((tmp_path / "offered").read_text().replace("\\", "").splitlines())

    return ask


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tailroom de", ["deny"]),
        ("tailroom --v", ["--version"]),
        ("tailroom say ", ["planning", "review"]),
        ("tailroom say m", ["my notes.md"]),
        ("tailroom say --as ann p", ["planning"]),
        ("tailroom say --as ", []),
        ("tailroom say planning p", []),
        ("tailroom host --listen 127.0.0.1:0 ", FILES),
        ("tailroom host 'my no", ["my notes.md"]),
        ("tailroom bridge ", FILES),
        ("tailroom join x --fo", ["--folder"]),
        ("tailroom join x --folder=ow", ["--folder=own-home/"]),
        ("tailroom completion ", ["bash", "fish", "zsh"]),
        ("tailroom completion bash -", ["--help", "-h"]),
        ("tailroom hook ", ["edit", "idle", "prompt", "stop", "tool"]),
        ("tailroom hook stop --room=r", ["--room=review"]),
        ("tailroom hook stop --runtime cod", ["codex"]),
        ("tailroom nonsense x", []),
        ("/bin/corrwait --timeout 5 r", ["review"]),
    ],
)
def test_what_comes_next(complete, line, words):
    assert complete(line) == words


def test_every_command_offers_its_flags(complete):
    for name in COMMANDS:
        assert "--help" in complete(f"tailroom {name} --")


def test_corrwait_offers_the_flags_that_its_help_names(complete, local):
    told = local.run("--help", program="corrwait").stdout
    named = {word for word in told.split() if word.startswith("--")}
    assert set(complete("corrwait chat.md --")) == named | {"--help", "--json"}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(shell, tmp_path):
    home = Home(tmp_path, TAILROOM_HOME=str(tmp_path / "own-home"))
    server = [program("tmux"), "-f", "/dev/null", "-L", f"tailroom-{uuid.uuid4().hex}"]

    def tmux(*args):
        options = {"env": home.env, "cwd": tmp_path, "check": True, "text": True}
        return subprocess.run([*server, *args], stdout=subprocess.PIPE, **options).stdout

    def shows(text):
        until(lambda: text in tmux("capture-pane", "-pJ"), lambda: tmux("capture-pane", "-pJ"))

    start, load = SHELLS[shell]
    tmux("new-session", "-d", "-x", "200", *start.split())
    try:
        tmux("send-keys", f"{load}; printf 'load%s\\n' ed", "Enter")
        shows("loaded")
        for typed, completed in {
            "tailroom inv\tpl\tann --rea\t": "tailroom invite planning ann --read-only",
            "tailroom host my\t": "tailroom host my\\ notes.md",
            "tailroom join x --file=my\t": "tailroom join x --file=my\\ notes.md",
            "tailroom hook --room=rev\t": "tailroom hook --room=review",
            "corrwait rev\t--on\t": "corrwait review --on-mention",
        }.items():
            tmux("send-keys", "C-u", typed)
            shows(completed)
    finally:
        tmux("kill-server")
