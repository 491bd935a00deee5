"""What commands leave on the disk, and what they must not."""

import json
import shutil
import subprocess
import time

import pytest

from tailroom.state import room_record
from tests.support.homes import append, arrives, content, until
from tests.support.relays import Api, RelayProcess


@pytest.mark.parametrize("is_running", [True, False])
def test_a_deleted_room_is_in_no_file_of_the_relay(machines, is_running):
    relay, a = RelayProcess(machines("relay")), machines("a")
    for name in ("doomed", "other"):
        relay.host(a, f"{name}.md")
    doomed, other = Api.invited(a, "doomed", "ann"), Api.invited(a, "other", "ann")
    for n in range(60):  # So that the two share pages.
        doomed.post("doomed", "hunter2 " * (1 + n * n))
        other.post("other", "harmless " * (1 + n))
    doomed.call("POST", "/v1/rooms/doomed/attachments", b"hunter2")
    doomed.call("POST", "/v1/rooms/doomed/claims", {"paths": ["hunter2"]})
    if not is_running:
        relay.kill()
    relay.admin("delete", "doomed")
    stored = b"".join(content(each) for each in relay.data.rglob("*") if each.is_file())
    assert (b"harmless" in stored, b"hunter2" in stored) == (True, False)


def test_a_backup_goes_through_a_pipe(machines):
    relay, there = RelayProcess(machines("relay")), machines("there")
    relay.host(machines("a"))
    assert "--json" in relay.home.fails("admin", "backup", "-", "--data", relay.data, "--json")
    taking = relay.home.popen("admin", "backup", "-", "--data", relay.data)
    assert there.json("admin", "restore", "-", stdin=taking.stdout)["rooms"] == 1
    assert taking.wait() == 0 and not (relay.home.folder / "-").exists()
    assert there.json("admin", "key")["key"] == relay.key


def test_joined_at_is_the_time_of_the_join(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    listed = relay.host(a, "chat.md", "--invite", "late").with_name("chat.md.access.json")

    def joined_at(name):
        return json.loads(content(listed))["agents"][name].get("joined_at")

    def a_new_second():
        now = room_record.timestamp(time.time())
        return until(lambda: (later := room_record.timestamp(time.time())) > now and later)

    invite = a.invite("chat", "bob")
    a.run("down")
    before = a_new_second()
    b.join(invite)
    after = a_new_second()
    a.run("up")
    assert before <= until(lambda: joined_at("bob")) < after
    assert joined_at("late") is None


def test_a_mistyped_room_leaves_nothing_in_the_home(machines):
    a = machines("a")
    a.settled(a.host())
    before = {each for each in a.home.rglob("*") if each.is_dir()}
    commands = ["admin seats", "admin delete", "read", "leave", "end", "log", "claims", "members"]
    commands = [[*each.split(), "caht"] for each in commands]
    commands += [[each, "caht.md", "bob"] for each in ("say", "invite", "allow", "deny", "search")]
    running = [a.popen(*each, stdout=subprocess.DEVNULL) for each in commands]
    running.append(a.popen("caht", "--as", "ann", "--timeout", 0, program="corrwait"))
    assert all(each.wait() for each in running)
    assert {each for each in a.home.rglob("*") if each.is_dir()} == before


def test_a_new_laptop_with_other_paths_keeps_a_room_on_a_standalone_relay(machines):
    relay, old, b = RelayProcess(machines("relay")), machines("old"), machines("b")
    (old.folder / "proj").mkdir()
    append(old.folder / "proj/chat.md", "[09:00 human] from the old laptop\n")
    was = relay.host(old, "proj/chat.md")
    file_b, unused = b.join(old.invite("chat", "bob")), old.invite("chat", "cy")
    old.run("down")
    append(was, "[09:01 human] never sent\n")
    append(file_b, "[09:02 bob] while you moved\n")
    new = machines("new")
    file = new.folder / "My Code/renamed/chat.md"
    shutil.copytree(old.home, new.home, ignore=shutil.ignore_patterns("*.sock"))
    shutil.copytree(was.parent, file.parent, copy_function=shutil.copyfile)
    shutil.rmtree(was.parent)
    new.run("up")
    assert new.json("host", file)["room"] == "chat"
    arrives(file, "while you moved")
    arrives(file_b, "never sent")
    arrives(machines("c").join(unused), "from the old laptop")
    assert [room["lines"] for room in relay.admin("rooms")["rooms"]] == [3]
    assert [room["file"] for room in new.json("status")["rooms"]] == [str(file)]
