"""What the first release stored opens, whole, with today's code."""

import json

import psutil
import pytest

from tests.messages import shapes
from tests.support.homes import BIN, append, arrives, content, said, until
from tests.support.networks import Gate, on_folder
from tests.support.relays import Api, RelayProcess


def test_a_home_runs_the_release_until_it_is_upgraded(machines, released):
    def installation():
        return psutil.Process(home.pid).cmdline()[0].rpartition("/")[0]

    home = machines("a", bin=released)
    home.host()
    assert installation() == str(released)
    home.run("down")
    home.upgrade()
    home.run("up")
    assert installation() == str(BIN)


@pytest.fixture
def database(request):
    """The environment of a standalone relay, or None for the relay in the host's home."""
    if request.param == "postgres":
        return {"TAILROOM_DATABASE": request.getfixturevalue("postgres").new_database()}
    return {} if request.param == "sqlite" else None


def pending(home, file, lines):
    until(lambda: home.status(file)["pending"] == lines, lambda: home.status(file))


@pytest.mark.parametrize(
    "database",
    ["embedded", "sqlite", pytest.param("postgres", marks=pytest.mark.outside)],
    indirect=True,
)
def test_homes_and_relays_keep_everything(machines, released, database):
    a, b = machines("a", bin=released), machines("b", bin=released)
    relay = None
    if database is not None:
        relay = RelayProcess(machines("relay", bin=released, **database))
    file_a = relay.host(a) if relay else a.host()
    file_b = b.join(a.invite("chat", "bob"))
    ann, eve = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "eve")
    unused = a.invite("chat", "late")
    a.run("deny", "chat", "eve")
    side_a = a.json("sub", "chat", "side", "--as", "human")["file"]
    append(side_a, "[09:00 human] aside\n")
    side_b = file_b.with_name(side_a.rpartition("/")[2])
    arrives(side_b, "aside")

    posted = ann.post("chat", "posted", client_id="once")
    assert ann.call("PUT", "/v1/rooms/chat/cursor", {"after": posted["id"]})[0] == 200
    append(file_a, "[09:01 human] my key is hunter2\n")
    arrives(file_b, "hunter2")
    a.run("forget", "chat", "--match", "hunter2")
    until(lambda: "hunter2" not in str(ann.texts("chat")))
    append(file_a, "[09:02 human] @bob read\n")
    arrives(file_b, "@bob read")
    assert b.corrwait(file_b, "--as", "bob")["newContent"].endswith("@bob read")
    append(file_a, "[09:03 human] @bob unread\n")
    arrives(file_b, "unread")
    before = [(each["id"], each["author"], each["text"]) for each in ann.messages("chat")]

    a.run("down")
    if relay:
        relay.stop()
    append(file_a, "[09:04 human] written while down\n")
    append(file_b, "[09:05 bob] only in the ledger\n")
    pending(b, file_b, 1)
    b.kill()
    file_b.write_bytes(content(file_b).replace(b"[09:05 bob] only in the ledger\n", b""))

    for home in machines.homes:
        home.upgrade()
    assert b.corrwait(file_b, "--as", "bob")["newContent"] == "[09:03 human] @bob unread"
    if relay:
        # Retention counts from the upgrade, since nobody knows when a room was last read.
        assert {bool(room["last_used"]) for room in relay.admin("rooms")["rooms"]} == {True}
        relay.start()
    a.run("up"), b.run("up")
    arrives(file_a, "only in the ledger")
    arrives(file_b, "written while down")
    arrives(file_b, "only in the ledger")
    assert sorted(said(file_a)) == sorted(said(file_b)) == sorted(set(said(file_a)))

    after = [(each["id"], each["author"], each["text"]) for each in ann.messages("chat")]
    assert after[:-2] == before
    assert sorted(each[1:] for each in after[-2:]) == [
        ("bob", "only in the ledger"),
        ("human", "written while down"),
    ]
    assert ann.get("/v1/rooms/chat/cursor")["after"] == posted["id"]
    assert ann.post("chat", "posted", client_id="once")["id"] == posted["id"]
    assert eve.refused("GET", "/v1/rooms/chat/messages") == (403, "revoked")
    append(side_b, "[09:06 bob] still aside\n")
    arrives(side_a, "[09:00 human] aside\n[09:06 bob] still aside\n")

    file_c = machines("c").join(unused)
    assert sorted(said(file_c)) == sorted(line for line in said(file_a) if "hunter2" not in line)
    if relay:
        assert relay.admin("key")["key"] == relay.key


@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgres", marks=pytest.mark.outside)], indirect=True
)
def test_a_backup_is_restored(machines, released, database):
    a, backup = machines("a", bin=released), machines.folder / "backup"
    relay = RelayProcess(machines("relay", bin=released, **database))
    key = relay.key
    relay.host(a)
    ann = Api.invited(a, "chat", "ann")
    a.run("down")
    ann.post("chat", "only in the backup")
    relay.admin("backup", backup)
    ann.post("chat", "after the backup")
    relay.stop()
    taken = content(backup)

    a.upgrade(), relay.home.upgrade()
    relay.data = machines.folder / "elsewhere"
    assert relay.admin("restore", backup, "--force")["lines"] == 1
    assert content(backup) == taken
    relay.start()
    a.run("up")
    arrives(a.folder / "chat.md", "only in the backup")
    assert ann.texts("chat") == ["only in the backup"]
    relay.host(a, "second.md", key=key)


def test_lines_left_in_a_shared_folder_are_taken(machines, released):
    a, b = machines("a", bin=released), machines("b", bin=released)
    shared = machines.folder / "shared"
    shared.mkdir()

    def size():
        return sum(len(content(each)) for each in shared.glob("*/*.spool"))

    with Gate() as gate:
        file_a, file_b = on_folder(gate, a, b, shared)
        b.run("down")
        append(file_a, f"[10:00 human] left {'x' * 5000}\n")
        until(lambda: size() > 5000, "the line to be spooled")
        a.run("down")

        a.upgrade(), b.upgrade()
        b.run("up")
        arrives(file_b, "human] left")
        append(file_b, "[10:01 bob] taken\n")
        a.run("up")
        arrives(file_a, "bob] taken")
    assert said(file_a) == said(file_b) and len(said(file_a)) == 2


def test_a_room_of_the_first_release_gets_its_header_and_old_entries_their_authors(
    machines, released
):
    a = machines("a", bin=released, TZ="JST-9")
    shape = "### NAME [2027-01-04 09:1N] - TEXT"
    (a.folder / "chat.md").write_bytes(b"\n".join([*shapes.log(shape), b""]))
    file = a.host()
    a.settled(file)
    ci = Api.invited(a, "chat", "ci")
    assert {message["author"] for message in ci.messages("chat")} == {None}
    a.run("down")
    a.upgrade()
    a.run("up")
    a.settled(file)
    authors = (shapes.NAMES * 4)[:10]
    assert [message["author"] for message in ci.messages("chat")] == authors
    b = machines("b")
    b.join(a.invite("chat", "bob"))
    assert [message["author"] for message in b.json("read", "chat")["messages"]] == authors
    [style] = b.home.glob("files/*/style.json")
    assert json.loads(content(style))["zone"] == ["JST", 9 * 3600]
