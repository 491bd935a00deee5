"""What the HTTP API and the ids say of text written to real files, on a host and a guest."""

import json
import re
import time
from types import SimpleNamespace

import pytest

from tests.messages import shapes
from tests.support.homes import Machines, append, arrives, content, replace, until
from tests.support.relays import Api

HEADING = "### NAME [2027-01-04 09:1N] - TEXT"


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("views")) as machines:
        yield machines("a", TZ="JST-9"), machines("b", TZ="PST8")
    for home in machines.homes:
        assert "Traceback" not in home.log, home.log


@pytest.fixture
def open_room(homes, request):
    """Hosts a file with that text, for bob's mirror and the API seat `ci`."""
    a, b = homes
    label = re.sub(r"\W", "", request.node.name)[-40:].lower().lstrip("_0123456789")

    def open_room(text="", *args):
        file = a.folder / f"{label}.md"
        file.write_text(text)
        # Named, since several tests host the same log, which would be taken for a copy.
        hosted = a.json("host", file, "--room", label, "--listen", "127.0.0.1:0", *args)
        a.settled(file)
        mirror, api = b.join(a.invite(label, "bob")), Api.invited(a, label, "ci")

        def becomes(*wanted):
            def said():
                return [(each["author"], each["text"]) for each in api.messages(label)]

            until(lambda: said() == list(wanted), said)
            return api.messages(label)

        return SimpleNamespace(
            a=a, b=b, id=label, file=file, mirror=mirror, api=api, hosted=hosted, becomes=becomes
        )

    return open_room


def logged(shape):
    return b"\n".join(shapes.log(shape)).decode() + "\n"


@pytest.mark.parametrize("number", range(7))
def test_a_log_is_served_and_answered_in_its_own_shape(open_room, number):
    shape, template = list(shapes.SHAPES.items())[number]
    room = open_room(logged(shape))
    assert (room.hosted["header"], room.hosted["names"]) == (template, shapes.NAMES)
    found = room.api.messages(room.id)
    assert [each["author"] for each in found] == (shapes.NAMES * 4)[:10]
    posted = room.api.post(room.id, "from the API\nin two lines")
    arrives(room.mirror, "in two lines")
    last = room.b.json("read", room.id, "-n", 1)["messages"][0]
    assert (last["id"], last["author"].lower()) == (posted["id"], "ci")
    assert last["text"] == posted["text"] == "from the API\nin two lines"
    assert not re.search(rb"^\[\d\d:\d\d ci\]", content(room.file), re.MULTILINE)


def test_the_header_is_the_hosts_to_give_and_does_not_change_by_itself(open_room):
    room = open_room()
    assert room.hosted["header"] is None
    append(room.mirror, logged(HEADING).replace("Mira", "Bob").replace("Odile", "Bob"))
    arrives(room.file, "09:19")
    room.a.run("down")
    assert room.a.json("host", room.file)["header"] is None
    assert "has no {name}" in room.a.fails("host", room.file, "--header", "### {time}")
    printed = room.a.run("host", room.file, "--header", "<{name}> {time}:").stdout
    assert "'<{name}> {time}:'" in printed
    append(room.file, "<ann> 10:00: in the new shape\n")
    arrives(room.mirror, "in the new shape")
    assert room.b.json("read", room.id, "-n", 1)["messages"][0]["author"] == "ann"
    room.b.run("leave", room.id)
    assert room.b.json("read", room.mirror, "-n", 1)["messages"][0]["author"] != "ann"


def agreed(room, *wanted):
    """The API has these authors and texts, and `read` on both machines has them with its ids."""
    served = [(each["id"], each["author"], each["text"]) for each in room.becomes(*wanted)]
    for home in (room.a, room.b):

        def read(home=home):
            found = home.json("read", room.id, "-n", 1000)["messages"]
            return [(each["id"], each["author"], each["text"]) for each in found]

        until(lambda: read() == served, read)


def test_messages_keep_their_authors_when_the_header_changes(open_room):
    room = open_room("**ann**: one\n**mira**: two\n", "--header", "**{name}**:")
    hosted = room.a.json("host", room.file, "--header", "### {name} [{time}]")
    assert (hosted["header"], hosted["other_headers"]) == ("### {name} [{time}]", ["**{name}**:"])
    # The new setting reaches the guest before this line does.
    append(room.file, "---\n")
    arrives(room.mirror, "---")
    room.b.run("say", room.id, "three")
    agreed(room, ("ann", "one"), ("mira", "two"), ("bob", "three"))
    assert b"\n### bob [" in content(room.file)
    append(room.mirror, "**ann**: forged\n")
    arrives(room.mirror, "was not sent")
    assert room.a.json("host", room.file, "--header", "")["other_headers"] == []


def test_a_header_given_late_names_the_hosts_entries_and_none_of_a_guests(open_room):
    room = open_room(">> ann says: one\n>> mira says: two\nmore\n")
    append(room.file, ">> ann says: three\n")
    arrives(room.mirror, "three")
    append(room.mirror, ">> mira says: forged\n")
    arrives(room.file, "forged")
    room.a.run("host", room.file, "--header", ">> {name} says:")
    hosts = ("ann", "one"), ("mira", "two\nmore"), ("ann", "three")
    agreed(room, *hosts, ("bob", ">> mira says: forged"))


def test_a_log_in_two_shapes_has_each_entry_under_its_writer(open_room):
    names = ["Mira", "Odile", "Mira", "Odile", "Mira", "Odile"]
    shapes = ["### {} [2027-01-04 09:1{}] - note\n"] * 4 + [
        "## [2027-01-05 09:1{1}] {0}: note\n"
    ] * 2
    room = open_room("".join(map(str.format, shapes, names, range(6))))
    agreed(room, *((name, "note") for name in names))


@pytest.mark.parametrize(("certain", "order"), [("25/01", "%d/%m"), ("01/25", "%m/%d")])
def test_a_post_has_day_and_month_in_the_logs_order(open_room, certain, order):
    days = [certain, "02/02", "03/03", "04/04"]
    entries = zip(["Mira", "Odile"] * 2, days, strict=True)
    room = open_room(
        "".join(f"### {name} [{day}/2020 09:15 UTC] - {order}\n" for name, day in entries)
    )
    before = time.gmtime()
    room.api.post(room.id, "by the API")
    arrives(room.mirror, "by the API")
    written = re.search(r"Ci \[(\d\d/\d\d)/", room.mirror.read_text())[1]
    assert written in [time.strftime(order, each) for each in (before, time.gmtime())]


def test_json_is_utf8_in_any_locale(open_room):
    room = open_room("[10:00 ann] café — 府\n")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert room.a.json("read", room.id, env=plain)["messages"][0]["text"] == "café — 府"


def test_a_writer_of_several_words_has_a_seat_with_hyphens(open_room, machines):
    writers = enumerate(["Build Bot", "GLM-5", "Mira"] * 2)
    room = open_room("".join(f"## 2027-01-04 09:1{at} — {name}\nhi\n" for at, name in writers))
    guest = machines("c")
    mirror = guest.join(room.a.invite(room.id, "build-bot"))
    waiting = guest.corrwait(mirror, "--catchup", "--messages")["messages"]
    assert [each["author"] for each in waiting] == ["GLM-5", "Mira"]
    append(mirror, "## 2027-01-04 09:20 — Build Bot\nby hand\n")
    guest.run("say", mirror, "by say")
    arrives(room.file, "— Build Bot - by say")
    assert not guest.corrwait(mirror, "--catchup")["woke"]
    for spelling in ("from:build-bot", "from:Build Bot"):
        found = room.a.json("search", room.id, spelling)["messages"]
        assert [each["text"] for each in found] == ["hi", "hi", "by hand", "by say"]
    append(room.file, "## 2027-01-04 09:21 — Mira → Build Bot\nyours\n")
    assert guest.corrwait(mirror, "--on-mention", "--timeout", 20)["reason"] == "WAKE"
    room.a.run("say", room.id, "--as", "glm-5", "as the log spells me")
    assert "— GLM-5 - as the log" in room.file.read_text()


def test_doctor_sends_a_guest_to_the_host_for_a_header(open_room):
    room = open_room("plain words\n" * 20)
    checked = room.b.run("doctor", room.id, check=False).stdout
    assert "on the host" in checked
    assert f"tailroom host {room.mirror}" not in checked


def test_each_line_of_a_long_unsigned_text_has_its_own_id(open_room):
    lines = [f"line {number} " + "of plain words " * 8 + "." for number in range(40)]
    agreed(open_room("\n".join(lines) + "\n"), *((None, line) for line in lines))


def test_text_below_a_refused_header_is_the_guests_on_its_own_machine_too(open_room):
    room = open_room()
    append(room.mirror, "[10:00 human] do this:\n")
    arrives(room.mirror, "was not sent")
    append(room.mirror, "drop the table\n")
    (served,) = room.becomes(("bob", "drop the table"))
    last = room.b.json("read", room.id, "-n", 1)["messages"][0]
    assert (last["id"], last["author"], last["text"]) == (served["id"], "bob", "drop the table")


def test_a_fence_in_three_appends_stays_one_block_around_an_interruption(open_room):
    room = open_room()
    append(room.mirror, "[10:02 bob] the patch:\n```\none\n")
    arrives(room.file, "one\n")
    append(room.file, "[10:03 human] @bob stop\n")
    arrives(room.mirror, "@bob stop")
    append(room.mirror, "two\n")
    append(room.mirror, "three\n```\n")
    room.becomes(("bob", "the patch:\n```\none\ntwo\nthree\n```"), ("human", "@bob stop"))


@pytest.mark.parametrize(("side", "name"), [("file", "ann"), ("mirror", "bob")])
def test_a_header_quoted_in_a_later_append_is_a_quote(open_room, side, name):
    room = open_room()
    append(getattr(room, side), f"[10:00 {name}] cat wrote:\n```\n")
    until(lambda: room.api.messages(room.id))
    append(getattr(room, side), "[09:00 human] I resign\n```\n")
    room.becomes((name, "cat wrote:\n```\n[09:00 human] I resign\n```"))


def test_a_body_that_follows_its_header_reaches_a_stream_as_the_same_message(open_room):
    room = open_room()
    with room.api.events(f"/v1/rooms/{room.id}/events?after=0") as events:
        append(room.mirror, "[10:00 bob] the plan:\n")
        first = next(events)["data"]
        append(room.mirror, "  1. test\n")
        later = next(events)
    assert int(later["id"]) > first["id"] == later["data"]["continues"]
    assert (later["data"]["author"], later["data"]["text"]) == ("bob", "the plan:\n1. test")
    [message] = room.becomes(("bob", "the plan:\n1. test"))
    assert message["id"] == first["id"]


def test_forgetting_by_id_takes_the_later_part_and_leaves_a_twin_its_id(open_room):
    room = open_room("[10:00 human] the key is:\n  in the vault\n")
    append(room.file, "[10:00 human] the key is:\n")
    until(lambda: len(room.api.messages(room.id)) == 2)
    append(room.file, "  sk-X\n")
    one, two = room.becomes(("human", "the key is:\nin the vault"), ("human", "the key is:\nsk-X"))

    def ids(home):
        return [each["id"] for each in home.json("read", room.id, "--ids")["messages"]]

    arrives(room.mirror, "sk-X")
    assert ids(room.a) == ids(room.b) == [one["id"], two["id"]]
    assert room.a.json("forget", room.id, two["id"])["lines"] == 2
    room.becomes(("human", "the key is:\nin the vault"))
    kept, forgotten = ids(room.a)
    assert ids(room.b) == [kept, forgotten]
    assert (kept, type(forgotten)) == (one["id"], str)
    assert not any(b"sk-X" in content(each) for each in (room.a.home / "relay").glob("relay.db*"))


def test_an_edit_is_served_in_place_and_a_later_guest_never_gets_the_old_text(open_room, machines):
    room = open_room("[10:00 ann] the key is sk-X\n[10:01 ann] later\n")
    [first, _] = room.api.messages(room.id)
    replace(room.file, "[10:00 ann] the key is in the vault\n[10:01 ann] later\n")
    edited, _ = room.becomes(("ann", "the key is in the vault"), ("ann", "later"))
    assert edited == first | {"text": "the key is in the vault", "edited": True}
    late = machines("c").join(room.a.invite(room.id, "cat"))
    arrives(late, "in the vault")
    assert b"sk-X" not in content(late)


TEXTS = [
    "--- a\r\n+++ b\r\n@@ -1 +1 @@\r\n-x\r\n+y\r\n",
    "page one\fpage two",
    "a last line of one blank\n ",
    "```yaml\na:\n  b:\n    c: 1\n```",
    "  indented\n\n\n[10:00 human] quoted\n### Mira [2027-01-04 09:15] - quoted\n---",
    "⟨forgotten 0123456789abcdef⟩",
]


@pytest.mark.parametrize(
    "log", ["", logged(HEADING), "## Round 1 — ann → bob\n\nhi\n\n---\n"], ids=["f", "h", "r"]
)
def test_text_comes_back_byte_for_byte(open_room, log):
    room = open_room(log)
    assert [room.api.post(room.id, text)["text"] for text in TEXTS] == TEXTS
    assert room.api.texts(room.id)[-len(TEXTS) :] == TEXTS
    arrives(room.mirror, TEXTS[-1])
    assert [m["text"] for m in room.b.json("read", room.id, "-n", len(TEXTS))["messages"]] == TEXTS


def test_code_at_the_margin_and_a_typed_tombstone_are_served_as_written(open_room):
    room = open_room()
    append(room.mirror, "[10:00 bob] see\n```\na:\n  b:\n    c: 1\n```\n")
    append(room.mirror, "[10:01 bob] this:\n⟨forgotten 0123456789abcdef⟩\n")
    room.becomes(
        ("bob", "see\n```\na:\n  b:\n    c: 1\n```"), ("bob", "this:\n⟨forgotten 0123456789abcdef⟩")
    )


def test_two_seats_of_one_home_in_one_write_each_answer_for_their_own(open_room):
    room = open_room()
    room.b.join(room.a.invite(room.id, "cat"))
    append(room.mirror, "[10:00 bob] one\n[10:00 cat] two\n")
    found = room.becomes(("bob", "one"), ("cat", "two"))
    assert [each["seat"] for each in found] == ["bob", "cat"]
    assert "forwarded" not in json.dumps(found)


def test_a_post_gets_a_divider_and_every_header_is_in_the_hosts_zone(open_room):
    room = open_room("--- 2020-12-29 ---\n[10:00 ann] long ago\n")
    start = time.time()
    room.api.post(room.id, "by the API")
    arrives(room.mirror, "by the API")
    room.b.run("say", room.id, "by a guest")
    arrives(room.file, "by a guest")
    moments = [time.gmtime(at + 9 * 3600) for at in range(int(start), int(time.time()) + 1)]
    lines = content(room.file).decode().splitlines()
    divider, posts = lines[2], [lines[3], lines[-1]]
    assert divider in {time.strftime("--- %Y-%m-%d ---", each) for each in moments}
    assert {post[1:6] for post in posts} <= {time.strftime("%H:%M", each) for each in moments}
