"""`tailroom admin`."""

import stat
from concurrent.futures import ThreadPoolExecutor

from tests.support.homes import append, arrives, said, until
from tests.support.relays import Api, RelayProcess

MESSAGES = "/v1/rooms/chat/messages"


def test_seats_keys_and_rooms(machines):
    relay, a = RelayProcess(machines("relay")), machines("a")
    small = relay.admin("new-key", "small", "--max-rooms", 1, "--max-mib", 1)["key"]
    file = relay.host(a, key=small)
    assert "limit of 1 rooms" in a.fails("host", a.folder / "two.md", "--relay", small)
    ann, bob = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "bob")

    relay.admin("revoke", "chat", "bob")
    assert bob.refused("GET", MESSAGES) == (403, "revoked")
    seats = relay.admin("seats", "chat")["seats"]
    assert {seat["name"]: bool(seat["revoked"]) for seat in seats} == {"ann": False, "bob": True}

    ann.post("chat", "x" * 600_000)
    arrives(file, "xxx\n")
    assert ann.refused("POST", MESSAGES, {"text": "y" * 600_000}) == (507, "quota")
    append(file, f"[10:00 human] {'z' * 600_000}\n[10:00 human] held back\n")
    until(lambda: "1 MiB" in (a.status(file)["problem"] or ""))

    relay.admin("revoke-key", "small")
    assert ann.refused("GET", MESSAGES) == (403, "suspended")
    assert "was revoked" in a.fails("host", file, "--relay", small)
    relay.host(a)
    until(lambda: [text[:4] for text in ann.texts("chat")] == ["xxxx", "zzzz", "held"])
    listed = {key["name"]: (key["rooms"], key["revoked"]) for key in relay.admin("keys")["keys"]}
    assert listed == {"default": (1, False), "small": (0, True)}

    relay.admin("delete", "chat")
    until(lambda: "operator deleted" in (a.status(file)["problem"] or ""))
    relay.stop()
    assert relay.admin("rooms") == {"rooms": []}
    assert relay.admin("key")["key"] == relay.key


def test_a_restored_relay_waits_for_the_host_and_is_refilled(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    file_a, backup = relay.host(a), machines.folder / "backup"
    file_b = b.join(a.invite("chat", "bob"))
    ann, eve = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "eve")
    unused = a.invite("chat", "late")
    sent = [ann.post("chat", "first")["text"]]
    kept = ann.post("chat", "in the backup", client_id="old")
    ann.post("chat", "hunter2")
    with ThreadPoolExecutor() as pool:
        taking = pool.submit(relay.admin, "backup", backup)
        while not taking.done():
            sent.append(ann.post("chat", f"during {len(sent)}")["text"])
    assert 3 <= taking.result()["lines"] <= len(sent) + 2
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    sent += [kept["text"], ann.post("chat", "refilled", client_id="new")["text"]]
    append(file_b, "[10:00 bob] since the backup\n")
    arrives(file_a, "since the backup")
    a.run("deny", "chat", "eve")
    a.run("forget", "chat", "--match", "hunter2")
    restore = "admin", "restore", backup, "--data", relay.data
    assert "already running" in relay.home.fails(*restore)
    a.run("down")
    relay.stop()

    assert "--force" in relay.home.fails(*restore)
    torn = machines.folder / "torn"
    torn.write_bytes(backup.read_bytes()[:-4096])
    assert "not a whole backup" in relay.home.fails(*restore[:2], torn, *restore[3:], "--force")
    relay.data = machines.folder / "elsewhere"
    relay.admin("restore", backup)
    relay.start()
    for api in (ann, eve):
        assert api.refused("GET", MESSAGES) == (503, "awaiting_host")
    until(lambda: "restored" in (b.status(file_b)["problem"] or ""))

    append(file_a, "[10:01 human] reuses a number\n")
    a.run("up")
    arrives(file_b, "reuses a number")
    assert eve.refused("GET", MESSAGES) == (403, "revoked")
    assert "revoked" in b.fails("join", unused)
    expected = sorted([*sent, "since the backup", "reuses a number"])
    until(lambda: sorted(ann.texts("chat")) == expected)
    assert sorted(said(file_a)) == sorted(said(file_b))
    assert len([line for line in said(file_a) if "hunter2" not in line]) == len(expected)
    assert ann.post("chat", "in the backup", client_id="old") == kept
    # The limit that docs/reference/api.md states.
    ann.post("chat", "refilled", client_id="new")
    assert ann.texts("chat").count("refilled") == 2


def test_a_sub_room_answers_to_the_id_that_status_shows_and_to_its_label(machines):
    relay, a = RelayProcess(machines("relay")), machines("a")
    relay.host(a, "work.md")
    side = a.json("sub", "work", "side", "--as", "human")["file"]
    a.settled(side)
    shown, ann = a.status(side)["room"], Api.invited(a, "work", "ann")
    assert shown == "work-side"
    assert ann.post(shown, "hello") in ann.messages("side")
    assert relay.admin("seats", shown) == relay.admin("seats", "side")
