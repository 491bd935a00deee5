"""The audit log, last-seen times and retention, on both databases."""

import asyncio
import json
import time

import pytest

from tailroom.protocol import calls, invites, tokens
from tailroom.protocol.access import Access
from tailroom.relay.admin import retention
from tailroom.relay.http.addresses import TrustedProxies
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import registry
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage import activity
from tailroom.relay.storage.databases import open_store
from tests.support.homes import until
from tests.support.relays import Api, RelayProcess


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.outside)])
def database(request):
    return request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else ""


@pytest.fixture
async def rooms(database, tmp_path):
    made = Registry(await open_store(str(tmp_path), database))
    yield made
    await made.close()


def ask(rooms, call):
    return CALLS.call(Peer(rooms, local=True), call)


async def hosted(rooms, label):
    await ask(rooms, calls.Create(label, ".md", "human", token=(token := tokens.new_host())))
    return token


def enter(url, invite, forwarded_for):
    """Uses an invite as the page does, and gives the status."""
    invite = invites.decode(invite)
    api, claim = Api(url, tokens.new(invite.room)), {"X-Forwarded-For": forwarded_for}
    with api.open("POST", "/web/api/enter", {"secret": invite.secret}, claim) as answer:
        return answer.status


def test_the_story_of_a_room(machines, database):
    """On PostgreSQL, guests come by a second relay. Only that one stands behind a proxy."""
    env, proxy = {"TAILROOM_DATABASE": database}, ("--trusted-proxy", "127.0.0.0/8")
    relay, a = RelayProcess(machines("relay"), env=env), machines("a")
    relay.home.env |= env
    relay.host(a)
    first, second, _ = (a.invite("chat", name) for name in ("bob", "bob", "late"))
    ann = Api.invited(a, "chat", "ann", "--read-only")
    cy = Api.invited(a, "chat", "cy")
    cy.post("chat", "hunter2")
    assert enter(relay.url, first, "203.0.113.1") == 200
    if database:
        other = RelayProcess(machines("other"), *proxy, env=env)
    else:
        relay.stop()
        relay._args, other = proxy, relay
        relay.start()
    assert enter(other.url, second, "203.0.113.1, 198.51.100.7") == 200
    assert [enter(other.url, first, "2001:db8::9") for _ in range(3)] == [400] * 3

    listed = relay.admin("seats", "chat")
    seen = {seat["name"]: bool(seat["last_seen"]) for seat in listed["seats"]}
    assert (seen["ann"], seen["cy"]) == (False, True)
    assert [invite["name"] for invite in listed["invites"]] == ["late"]
    a.settled(a.folder / "chat.md")
    a.run("deny", "chat", "bob")
    relay.admin("revoke", "chat", "late")
    relay.admin("delete", "chat")

    events = other.home.json("admin", "audit", "chat", "--data", other.data, env=env)["events"]
    here = "127.0.0.1"
    assert [(each["event"], each["name"], each["address"]) for each in events] == [
        ("created", "human", here),
        *(("invited", name, here) for name in ("bob", "bob", "late", "ann", "cy")),
        ("joined", "bob", here),
        ("takeover", "bob", "198.51.100.7"),
        ("refused", "bob", "2001:db8::9"),
        ("denied", "bob", here),
        ("unseated", "bob", here),
        ("uninvited", "late", "admin"),
        ("deleted", "", "admin"),
    ]
    for secret in ("hunter2", ann.token, invites.decode(first).secret):
        assert secret not in json.dumps(events)

    relay.admin("backup", backup := machines.folder / "backup")
    relay.data, relay.home.env["TAILROOM_DATABASE"] = machines.folder / "restored", ""
    relay.admin("restore", backup)
    *kept, last = relay.admin("audit")["events"]
    assert (kept, last["event"]) == (events, "restored")


@pytest.mark.parametrize(
    ("headers", "client"),
    [
        ([], "10.0.0.1"),
        (["1.1.1.1, 2.2.2.2, 10.0.0.2"], "2.2.2.2"),
        (["1.1.1.1", "2.2.2.2:4711"], "2.2.2.2"),
        (["[2001:DB8::1]:80"], "2001:db8::1"),
        (["::ffff:2.2.2.2"], "2.2.2.2"),
        (["fe80::1%any text"], "fe80::1"),
        (["1.1.1.1, \x1b[2Junknown"], "10.0.0.1"),
    ],
)
def test_only_what_proxies_appended_is_believed(headers, client):
    assert TrustedProxies(["10.0.0.0/8"]).client("10.0.0.1", headers) == client


async def test_the_log_is_bounded_and_holds_only_names(rooms, monkeypatch):
    monkeypatch.setattr(activity, "MAX_EVENTS", 150)
    token = await hosted(rooms, "chat")
    for batch in "ab":
        denied = ["The key is\0 sk-1", *(f"{batch}{n}" for n in range(5000))]
        await ask(rooms, calls.Policy("human", Access([], denied, {}, {}), token=token))
        events = await rooms.store.activity.events(1000)
        assert (events[-1].event, len(events)) == ("omitted", 102 if batch == "a" else 150)
        assert "sk-1" not in str(events)


async def test_only_rooms_that_nobody_uses_are_pruned(rooms, monkeypatch):
    monkeypatch.setattr(registry, "IDLE", 1000)
    held = {name: await hosted(rooms, name) for name in ("idle", "read", "attended", "by-sub")}
    subs = {name: await ask(rooms, calls.CreateSub("side", token=held[name])) for name in held}
    await ask(rooms, calls.Post("old", token=held["idle"]))
    caller = await rooms.admit(held["attended"])
    with caller.room.attend(caller):
        await rooms.store_sightings()
        later = time.time() + 10 * 86400
        monkeypatch.setattr(time, "time", lambda: later)
        await ask(rooms, calls.Messages(1, token=held["read"]))
        await ask(rooms, calls.Messages(1, token=held["by-sub"], room=subs["by-sub"]))
        await hosted(rooms, "new")
        assert await retention.prune(rooms, 11 * 86400) == []
        [idle] = await retention.idle_rooms(rooms, 9 * 86400)
        assert (idle.label, idle.lines, len(await rooms.configs())) == ("idle", 1, 9)
        await asyncio.gather(*(retention.prune(rooms, 9 * 86400) for _ in range(2)))
    assert len(left := await rooms.configs()) == 7 and subs["idle"] not in left
    deleted = [each for each in await rooms.store.activity.events(99) if each.event == "deleted"]
    assert [(each.room, each.detail) for each in deleted] == [("side", "idle"), ("idle", "idle")]


def test_retention_has_a_dry_run_and_lets_a_host_come_back(machines):
    relay, a, b = RelayProcess(machines("relay")), machines("a"), machines("b")
    relay.host(a, "left.md").write_text("[10:00 human] kept at home\n")
    relay.host(b, "used.md")
    a.run("down")
    assert "needs a unit" in relay.home.fails("admin", "prune", 90, "--data", relay.data)
    [idle] = until(lambda: relay.admin("prune", "0.5s", "--dry-run")["rooms"])
    assert (idle["room"], len(relay.admin("rooms")["rooms"])) == ("left", 2)
    b.run("down")
    relay.stop()
    relay._args = ("--retention", "1s")
    relay.start()
    until(lambda: not relay.admin("rooms")["rooms"])
    assert relay.admin("audit", "left", "-n", 1)["events"][0]["address"] == "retention"
    relay.stop()
    relay._args = ()
    relay.start()
    a.run("up")
    until(lambda: [room["lines"] for room in relay.admin("rooms")["rooms"]] == [1])
