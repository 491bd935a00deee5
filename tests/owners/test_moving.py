"""A room changes relay, and its members go with it."""

import contextlib
import re
from pathlib import Path

import pytest

from tailroom.protocol import tokens
from tests.support.homes import append, arrives, content, said, until
from tests.support.peers import mosquitto
from tests.support.relays import Api, RelayProcess


def page(url, token, op, **args):
    return Api(url, token).call("POST", f"/web/api/{op}", args)[1]


@pytest.mark.outside
@pytest.mark.parametrize("relay", ["postgresql"], indirect=True)
def test_everything_moves_from_a_laptop_to_a_standalone_relay(machines, relay):
    a, b, c, d, e = map(machines, "abcde")
    file_a = a.host()
    file_b, file_c = b.join(a.invite("chat", "bob")), c.join(a.invite("chat", "cy"))
    file_d, unused = d.join(a.invite("chat", "dee")), a.invite("chat", "eve")
    ann, out = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "out")
    uid, secret = a.invite("chat", "wes", "--web").rpartition("=")[2].split(".")
    browser = tokens.new(uid)
    page(ann.url, browser, "enter", secret=secret)
    a.run("deny", "chat", "out")
    first = ann.post("chat", "first", client_id="one")
    ann.call("POST", "/v1/rooms/chat/cursor", {"after": first["id"]})
    cursor = ann.get("/v1/rooms/chat/cursor")
    assert cursor["after"] == first["id"]
    (b.folder / "plan.txt").write_text("the plan")
    b.run("say", "chat", "see this", "--attach", b.folder / "plan.txt")
    b.run("claim", "chat", "src/x.py")
    side_b = b.json("sub", "chat", "side")["file"]
    append(side_b, "[10:00 bob] aside\n")
    b.settled(side_b)
    b.settled(file_b)
    before = ann.messages("chat")
    for asleep in (c, d):
        asleep.run("down")
    append(file_c, "[10:00 cy] unsent\n")

    assert a.json("host", file_a, "--relay", relay.key)["guests_follow"]
    status, told = ann.call("GET", "/v1/rooms/chat/messages")
    assert (status, told["code"]) == (410, "moved")
    assert relay.url in told["error"] and re.search("FINGERPRINT=[0-9a-f]{64}", told["remedy"])
    assert out.refused("GET", "/v1/rooms") == (403, "revoked")
    assert Api(ann.url, tokens.new(uid)).refused("GET", "/v1/rooms") == (401, "unauthorized")
    a.run("deny", "chat", "dee")
    a.run("down")
    a.run("up")
    c.run("up")
    d.run("up")
    file_e = e.join(unused)
    arrives(file_e, "unsent")
    until(lambda: "revoked" in d.status(file_d)["problem"])
    kept = b"".join(map(content, d.home.glob("files/*/*.json")))
    assert relay.url.encode() not in kept
    link = re.search(
        r"open (\S+)/#invite=\w+\.(\S+)", page(ann.url, browser, "rooms")["refused"][uid]
    )
    page(link[1], browser := tokens.new(uid), "enter", secret=link[2])
    assert page(relay.url, browser, "rooms")["rooms"][0]["me"] == "wes"
    until(lambda: [each["url"] for each in b.json("status")["rooms"]] == [relay.url] * 2)

    a.run("down")
    ann.url = relay.url
    assert ann.messages("chat")[: len(before)] == before
    assert ann.get("/v1/rooms/chat/cursor") == cursor
    assert ann.post("chat", "first", client_id="one") == first
    assert e.run("claim", "chat", "src/x.py", check=False).returncode == 1
    [attached] = e.json("get", "chat", before[1]["id"])["files"]
    assert content(attached) == b"the plan"
    append(side_b, "[10:01 bob] still aside\n")
    until(lambda: ann.texts("side") == ["aside", "still aside"])
    assert not any(Path(f"{file}.end").exists() for file in (file_b, file_c, file_d, side_b))
    assert "refilling" not in a.log + b.log + c.log


def test_a_move_that_is_cut_off_goes_on_and_one_that_is_refused_can_be_undone(machines):
    old, new, a, b = (
        RelayProcess(machines("old")),
        RelayProcess(machines("new")),
        *map(machines, "ab"),
    )
    file_a = old.host(a)
    file_b, ann = b.join(a.invite("chat", "bob")), Api.invited(a, "chat", "ann")
    for number in range(8):
        ann.post("chat", f"{number} " + "long " * 40_000)
    before = ann.messages("chat")
    small = new.admin("new-key", "small", "--max-mib", "1")["key"]

    assert "the move is not finished" in a.fails("host", file_a, "--relay", small)
    assert 0 < new.admin("rooms")["rooms"][0]["lines"] < old.admin("rooms")["rooms"][0]["lines"]
    assert ann.refused("GET", "/v1/rooms") == (503, "moving")
    append(file_b, "[10:00 bob] during\n")
    a.run("host", file_a, "--relay", old.key)
    arrives(file_a, "during")

    a.fails("host", file_a, "--relay", small)
    append(file_b, "[10:01 bob] during again\n")
    a.kill()
    assert a.json("host", file_a, "--relay", new.key)["guests_follow"] is not False
    arrives(file_a, "during again")
    ann.url = new.url
    assert ann.messages("chat")[:8] == before
    assert ann.texts("chat")[8:] == ["during", "during again"]
    assert sorted(said(file_a)) == sorted(said(file_b))


@pytest.mark.outside
def test_a_guest_on_mqtt_follows(machines):
    with mosquitto(machines.folder) as port:
        nowhere = ["--mqtt", f"mqtt://127.0.0.1:{port}", "--advertise", "https://127.0.0.1:1"]
        new, a, b = RelayProcess(machines("new"), *nowhere), machines("a"), machines("b")
        file_a = a.host("chat.md", *nowhere)
        file_b = b.join(a.invite("chat", "bob"))
        assert a.json("host", file_a, "--relay", new.key)["guests_follow"]
        append(file_b, "[10:00 bob] by the broker\n")
        arrives(file_a, "by the broker")
        assert b.status(file_b)["route"] == "mqtt"


def test_a_room_that_the_first_release_stored_moves_whole(machines, released):
    a, b = machines("a", bin=released), machines("b", bin=released)
    file_a = a.host()
    file_b, ann = b.join(a.invite("chat", "bob")), Api.invited(a, "chat", "ann")
    unused, posted = a.invite("chat", "late"), [ann.post("chat", text) for text in "ab"]
    for home in (a, b):
        home.run("down")
        home.upgrade()
    new = RelayProcess(machines("new"))
    assert a.json("host", file_a, "--relay", new.key)["guests_follow"]
    b.run("up")
    append(file_b, "[10:00 bob] followed\n")
    arrives(machines("c").join(unused), "followed")
    kept = Api(new.url, ann.token).messages("chat")[:2]
    assert [(each["id"], each["text"]) for each in kept] == [(m["id"], m["text"]) for m in posted]


def test_a_laptop_that_wakes_tells_nobody_who_was_denied_meanwhile(machines):
    new, a, b = RelayProcess(machines("new")), *map(machines, "ab")
    file_a = a.host()
    ann, out = Api.invited(a, "chat", "ann"), Api.invited(a, "chat", "out")
    a.run("host", file_a, "--relay", new.key)
    b.join(a.invite("chat", "lead", "--owner"))
    a.run("down")
    b.run("deny", "chat", "out")
    new.stop()
    a.run("up")

    def asked(api):
        with contextlib.suppress(ConnectionError):
            status, told = api.call("GET", "/v1/rooms")
            assert api is ann or new.url not in str(told)
            return status
        return None

    assert until(lambda: asked(out)) == 503
    new.start()
    until(lambda: (asked(out), asked(ann)) == (403, 410))


def test_a_member_that_sleeps_through_two_moves_is_told_the_last_address(machines):
    first, second, third = (RelayProcess(machines(name)) for name in ("one", "two", "three"))
    file_a = first.host(a := machines("a"))
    ann = Api.invited(a, "chat", "ann")
    for relay in (second, third):
        a.run("host", file_a, "--relay", relay.key)

    def told():
        status, answer = ann.call("GET", "/v1/rooms")
        assert status == 410, answer
        return answer["error"]

    until(lambda: third.url in told())
