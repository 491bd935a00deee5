import subprocess
import uuid

import pytest

from tailroom.cli import corrwait
from tailroom.cli.completer import complete
from tailroom.cli.main import COMMANDS
from tailroom.state.room_record import Record
from tests.support.homes import Home, until
from tests.support.peers import program

SHELLS = {
    "bash": ("bash --norc", 'eval "$(tailroom completion bash)"'),
    "zsh": ("zsh -f", 'autoload -U compinit; compinit -uD; eval "$(tailroom completion zsh)"'),
    "fish": ("fish --no-config", "tailroom completion fish | source"),
}


@pytest.fixture(autouse=True)
def rooms(own_home):
    for label in ("planning", "review"):
        Record({"file": f"/chats/{label}.md", "label": label}).save()


@pytest.mark.parametrize(
    ("line", "words", "files"),
    [
        ("tailroom de", ["deny"], False),
        ("tailroom --v", ["--version"], False),
        ("tailroom say ", ["planning", "review"], True),
        ("tailroom say --as ann p", ["planning"], True),
        ("tailroom say --as ", [], False),
        ("tailroom say planning p", [], False),
        ("tailroom host --listen 127.0.0.1:0 ", [], True),
        ("tailroom host 'my cha", [], True),
        ("tailroom bridge ", [], True),
        ("tailroom join x --fo", ["--folder"], False),
        ("tailroom join x --folder=", [], True),
        ("tailroom completion ", ["bash", "zsh", "fish"], False),
        ("tailroom completion bash ", ["-h", "--help"], False),
        ("tailroom hook ", ["stop", "prompt", "idle"], False),
        ("tailroom hook stop --room=r", ["review"], True),
        ("tailroom hook stop --runtime co", ["codex"], False),
        ("tailroom nonsense ", [], False),
        ("/bin/corrwait --timeout 5 r", ["review"], True),
    ],
)
def test_what_comes_next(line, words, files):
    offer = complete(line)
    assert (list(offer.words), offer.files) == (words, files)


def test_every_command_offers_its_flags():
    for name in COMMANDS:
        assert "--help" in complete(f"tailroom {name} --").words


def test_corrwait_offers_the_flags_that_it_takes():
    taken = {f"--{flag}" for flag in (*corrwait._VALUED, *corrwait._FLAGS)} - {"--json"}
    assert set(complete("corrwait chat.md --").words) == taken


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(shell, tmp_path):
    home = Home(tmp_path, TAILROOM_HOME=str(tmp_path / "own-home"))
    (tmp_path / "my notes.md").touch()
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
