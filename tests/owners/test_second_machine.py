"""`invite --owner`, with real processes."""

import json
from pathlib import Path

from tests.support.homes import append, arrives, content, replace, until
from tests.support.relays import Api, RelayProcess


def listed(file):
    agents = json.loads(content(f"{file}.access.json"))["agents"]
    return {name: entry["allowed"] for name, entry in agents.items()}


def is_in(api):
    return api.call("GET", "/v1/rooms")[0] == 200


def test_a_second_machine_runs_the_room_while_the_host_sleeps(machines, relay):
    a, b, c = machines("a"), machines("b"), machines("c")
    file_a = relay.host(a)
    ann, bob = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "bob")
    file_b = b.join(a.invite("chat", "human", "--owner"))
    stale = content(f"{file_a}.access.json")
    a.run("say", "chat", "--as", "human", "the key is hunter2")
    arrives(file_b, "hunter2")
    a.run("down")

    file_c = c.join(b.invite("chat", "cy"))
    b.run("say", "chat", "from the desktop")
    arrives(file_c, "from the desktop")
    assert "only the room's host" in c.fails("deny", "chat", "ann")
    b.run("deny", "chat", "ann")
    assert not is_in(ann)
    assert b.json("forget", "chat", "--match", "hunter2")["relay"]
    assert bob.texts("chat") == ["from the desktop"]
    b.run("guard", "chat", "--cap", "7")
    until(lambda: c.json("guard", "chat")["cap"] == 7)
    # Neither side knows of the other's decision.
    a.run("deny", "chat", "ann")
    a.run("allow", "chat", "ann")
    a.run("deny", "chat", "bob")
    b.run("allow", "chat", "bob")

    a.run("up")
    arrives(file_a, "from the desktop")
    assert listed(file_a) == {"ann": False, "bob": False, "cy": True}
    assert not is_in(bob)
    replace(f"{file_a}.access.json", stale)
    a.run("allow", "chat", "dee")
    assert listed(file_a) == {"ann": False, "bob": False, "cy": True, "dee": True}
    append(file_c, "[10:00 cy] still here\n")
    arrives(file_a, "still here")

    assert is_in(Api.invited(b, "chat", "bob"))
    until(lambda: listed(file_a)["bob"])
    assert is_in(Api.invited(a, "chat", "ann"))
    a.run("down")
    b.run("end", "chat")
    a.run("up")
    until(Path(f"{file_a}.end").exists)
    until(Path(f"{file_c}.end").exists)


def test_a_revoked_owner_takes_its_invites_and_owners_along_but_not_its_guests(machines):
    relay, a, b, c = RelayProcess(machines("relay")), machines("a"), machines("b"), machines("c")
    relay.host(a)
    assert "--owner does not go" in a.fails("invite", "chat", "lee", "--owner", "--token")
    file_b = b.join(a.invite("chat", "lee", "--owner"))
    file_c = c.join(b.invite("chat", "kim", "--owner"))
    guest, unused = Api.invited(b, "chat", "ann"), b.invite("chat", "dee")
    assert "nobody here is called" in b.fails("deny", "chat", "nobody")
    roles = {each["name"]: each["role"] for each in b.json("who", "chat")["members"]}
    assert (roles["lee"], roles["kim"], roles["ann"]) == ("owner", "owner", "guest")

    a.run("deny", "chat", "lee")
    a.run("allow", "chat", "lee")
    for home in (b, c):
        home.fails("invite", "chat", "eve")
        home.fails("deny", "chat", "ann")
    assert "revoked" in c.fails("join", unused)
    assert is_in(guest)

    c.join(a.invite("chat", "human", "--owner"))
    assert "Every machine of human is out" in a.run("deny", "chat", "human").stdout
    c.fails("deny", "chat", "ann")
    a.run("say", "chat", "--as", "human", "only for those who are in")
    until(lambda: guest.texts("chat") == ["only for those who are in"])
    assert b"only for" not in content(file_b) + content(file_c)
