from contextlib import ExitStack

import pytest

from tailroom.join.presence.health import wake_health
from tailroom.platform import desktop, locks
from tailroom.state import link_status
from tests.agents.support import fake_program, fire, member, start_idle, stop
from tests.support.homes import Machines, append, arrives, content, replace, until

IS_MACOS = desktop.sys.platform == "darwin"
ROSTER = "```roster\n# name | adapter | wake | target\n{}```\n"
LARRY = "larry | codex | push | unix:/tmp/kitty-7\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("presence")) as machines:
        a, b = machines("a"), machines("b")
        notices = fake_program(a.folder / "bin", "osascript" if IS_MACOS else "notify-send")
        a.env["PATH"] = f"{a.folder}/bin:{a.env['PATH']}"
        yield a, b, notices
    assert "Traceback" not in a.log + b.log, a.log + b.log


@pytest.fixture
def room(shared, request):
    a, b, _ = shared
    file = a.host(f"{request.node.name[:40]}.md")
    return a, b, file, b.join(a.invite(file, "bob"))


def test_runtime_machine_listening_and_progress_cross(room, monkeypatch):
    a, b, file_a, file_b = room
    monkeypatch.setenv("TAILROOM_HOME", str(a.home))
    append(file_a, "[10:00 human] @bob one\n")
    arrives(file_b, "one")
    assert stop(b, file_b, "bob", "--runtime", "pi")
    append(file_a, "[10:01 human] two\n[10:02 human] three\n")
    waiter = start_idle(b, file_b, "bob")
    bob = until(lambda: (bob := member(a, file_a, "bob"))["listening"] and bob)
    assert (bob["runtime"], bob["here"], bob["unread"]) == ("pi", False, 2)
    assert bob["read_to"] == "[10:00 human] @bob one"
    assert bob["machine"] == member(b, file_b, "human")["machine"] is not None
    assert "online, listening  2 unread" in a.run("who", file_a).stdout
    assert [(ok, "is listening" in said) for ok, said, _ in wake_health(str(file_a))] == [(1, 1)]
    waiter.kill()
    b.corrwait(file_b, "--catchup")
    until(lambda: (bob := member(a, file_a, "bob"))["unread"] == 0 and not bob["listening"])


def test_an_agent_that_joins_in_its_shell_is_woken_by_its_hook(room):
    a, b, file_a, file_b = room
    b.run("join", a.invite(file_a, "cat"), env={"PI_SESSION_ID": "cats"})
    append(file_a, "[10:00 human] @cat hi\n")
    arrives(file_b, "@cat hi")
    assert fire(b, "stop", session_id="another") is None
    assert "for you, cat" in fire(b, "stop", session_id="cats")
    until(lambda: member(a, file_a, "cat")["runtime"])
    assert member(a, file_a, "bob")["runtime"] is None


def test_sharing_presence_keeps_the_bridges_claim_on_its_file(room):
    a, b, file_a, file_b = room
    a.corrwait(file_a, "--as", "human", "--catchup")
    until(lambda: member(b, file_b, "human")["unread"] == 0)
    with open(file_a, "ab") as file:
        assert not locks.claim(file.fileno(), ExitStack())


def test_roster_changes_cross_as_membership_without_targets(room, monkeypatch):
    _, b, file_a, file_b = room
    monkeypatch.setenv("TAILROOM_HOME", str(b.home))
    append(file_a, ROSTER.format(LARRY))
    arrives(file_b, "larry")
    assert member(b, file_b, "larry")["runtime"] == "codex"
    until(lambda: "larry" in str(link_status.load(str(file_b))["info"]["cards"].get("human")))
    replace(file_a, ROSTER.format("dale | pi | some-model | push | kitty-9\n"))
    until(lambda: member(b, file_b, "dale").get("runtime") == "pi")
    assert not member(b, file_b, "larry")
    assert not member(b, file_b, "dale")["allowed"]
    assert not any(b"kitty" in content(path) for path in b.home.glob("files/*/link.json"))


def test_the_hosts_cap_holds_for_guests_and_each_side_sees_one_notice(room):
    a, b, file_a, file_b = room
    assert "only the room's host" in b.fails("guard", file_b, "--cap", 9)
    a.run("guard", file_a, "--cap", 1)
    until(lambda: b.json("guard", file_b)["cap"] == 1)
    for n, wakes in enumerate((True, False)):
        append(file_a, f"[10:00 ann] @bob n{n}\n")
        arrives(file_b, f"n{n}")
        assert bool(stop(b, file_b, "bob")) == wakes
    arrives(file_a, "wakes are paused")
    append(file_a, "[10:05 human] go on\n")
    arrives(file_b, "go on")
    assert "n1" in stop(b, file_b, "bob")
    assert [content(each).count(b"wakes are paused") for each in (file_a, file_b)] == [1, 1]


def test_notifications_are_opt_in_and_text_stays_text(room, shared):
    a, _, file_a, file_b = room
    append(file_b, "[10:00 bob] @human before\n")
    arrives(file_a, "before")
    assert a.json("notify", file_a)["on"] is False
    a.run("notify", file_a, "on")
    append(file_b, "[10:01 bob] not for you\n[10:01 bob] @human <b>$(x)</b>\n")
    [call] = until(shared[2])
    assert call[-1] == "bob: @human " + ("<b>$(x)</b>" if IS_MACOS else "&lt;b&gt;$(x)&lt;/b&gt;")
    assert a.json("notify", file_a, "off")["on"] is False
