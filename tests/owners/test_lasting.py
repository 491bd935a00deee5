"""What a room with several owners tells of itself, and keeps through a restore."""

import pytest

from tailroom.errors import TailroomError
from tailroom.protocol.access import Access
from tailroom.relay.rooms.config import Grant, RoomConfig
from tests.support.homes import until
from tests.support.relays import Api, RelayProcess


def member(home, name):
    return next(each for each in home.json("who", "chat")["members"] if each["name"] == name)


def delivery(home, sender):
    return home.json("say", "chat", "@human ping", "--as", sender)["delivery"]["human"]


def test_the_owner_listens_and_reads_on_either_machine(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    file_a, ci = relay.host(a), Api.invited(a, "chat", "ci")
    a.run("allow", "chat", "ann")
    file_b = b.join(a.invite("chat", "human", "--owner"))
    for home, file in ((a, file_a), (b, file_b)):
        home.corrwait(file, "--as", "human", "--skip")

    wake = b.start_waiting(file_b, "human", "--on-mention")
    until(lambda: member(a, "human")["listening"])
    assert delivery(a, "ann") == "listening"
    assert wake()["reason"] == "WAKE"
    until(lambda: a.json("read", "chat", "--receipts")["messages"][-1]["given_to"] == ["human"])

    # The host goes away in mid-wait, so its card still says that it listens.
    a.corrwait(file_a, "--as", "human", "--skip")
    waiter = a.start_waiting(file_a, "human", "--on-mention").process
    until(lambda: member(b, "human")["listening"])
    a.run("down")
    waiter.kill()
    until(lambda: not member(b, "human")["listening"])
    assert ci.post("chat", "@human there?")["delivery"] == {"human": "waiting"}
    assert "online" in b.run("who", "chat").stdout
    [seat] = [each for each in relay.admin("seats", "chat")["seats"] if each["owner"]]
    assert seat["online"]
    assert delivery(a, "ann") == "queued"


def test_a_denial_that_the_host_never_heard_outlasts_a_restore(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    file_a, bob = relay.host(a), Api.invited(a, "chat", "bob")
    file_b = b.join(a.invite("chat", "lee", "--owner"))
    a.run("down")
    relay.admin("backup", backup := relay.home.folder / "backup")
    b.run("deny", "chat", "bob")
    until(lambda: not member(b, "bob")["allowed"])
    relay.stop()
    relay.admin("restore", backup, "--force")
    relay.start()
    until(lambda: "restored from a backup" in (b.status(file_b)["problem"] or ""))
    b.run("down")

    a.run("up")
    a.settled(file_a)
    assert bob.refused("GET", "/v1/rooms") == (403, "revoked")
    until(lambda: not member(a, "bob")["allowed"])

    b.run("up")
    relay.admin("delete", "chat")
    until(lambda: "operator deleted" in (a.status(file_a)["problem"] or ""))
    until(lambda: b.status(file_b)["ended"])
    for home, name in ((a, "human"), (b, "lee")):
        assert "was deleted from its relay" in home.fails("claim", "chat", "x", "--as", name)


@pytest.mark.parametrize("lee_returns", [True, False])
def test_a_restored_room_waits_for_every_owner(machines, lee_returns):
    relay, a, b, c = RelayProcess(machines("relay")), *map(machines, "abc")
    file_a = relay.host(a)
    bob, ann = Api.invited(a, "chat", "bob"), Api.invited(a, "chat", "ann")
    b.join(a.invite("chat", "lee", "--owner"))
    c.join(a.invite("chat", "kim", "--owner"))
    for asleep in (a, c):
        asleep.run("down")
    relay.admin("backup", backup := relay.home.folder / "backup")
    b.run("deny", "chat", "bob")
    until(lambda: not member(b, "bob")["allowed"])
    b.run("down")
    relay.stop()
    relay.admin("restore", backup, "--force")
    relay.start()

    # Kim has no denial to give back.
    for home in (a, c):
        home.run("up")
    until(lambda: "waits for lee." in (a.status(file_a)["problem"] or ""))
    assert bob.refused("GET", "/v1/rooms") == (503, "awaiting_host")
    if lee_returns:
        b.run("up")
    else:
        a.run("deny", "chat", "lee")
    until(lambda: a.status(file_a)["problem"] is None)
    assert ann.post("chat", "back")
    if lee_returns:
        assert bob.refused("GET", "/v1/rooms") == (403, "revoked")


def test_the_audit_log_does_not_take_a_move_for_joins_from_the_hosts_address(machines):
    relay, pair = RelayProcess(machines("relay")), machines.pair()
    pair.a.invite("chat", "cy")
    relay.host(pair.a)
    events = [(each["event"], each["name"]) for each in relay.admin("audit")["events"]]
    assert events == [("created", "human"), ("moved-in", "cy"), ("moved-in", "bob")]


def test_only_an_owner_who_still_has_a_seat_is_believed_after_a_restore():
    config = RoomConfig("chat", ".md", "human", allowed=["Bob", "cy", "kim", "lee"])
    for name in config.allowed:
        config.seat(name, Grant(name, owner=name in ("kim", "lee")))
    config.awaits_host = True
    config.remind("lee", {"bob": 1, "human": 1})
    config.remind("kim", {"cy": 1})
    with pytest.raises(TailroomError, match="only the room's owners"):
        config.remind("cy", {"lee": 1})
    merged = config.apply_policy("human", Access(["Bob", "cy", "lee"], ["kim"], {"kim": 1}))
    assert (merged.allowed, merged.denied) == (["cy", "lee"], ["Bob", "kim"])

    config.decide("bob", True)
    config.remind("lee", {"bob": 1, "cy": 1})
    assert config.allowed == ["bob", "lee"]
