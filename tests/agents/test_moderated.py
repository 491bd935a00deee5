import os
import re
import subprocess

import pytest

from tailroom.chat import grammar, messages
from tailroom.errors import TailroomError
from tailroom.join.moderated import preamble
from tailroom.join.moderated.reading import floor_of
from tests.agents.support import chat_in
from tests.support.homes import append, arrives, content, until

HEAD = preamble.text(
    "both edit schema.prisma", "agree who owns it", ["api", "cli", "core", "human"]
)


def test_the_header_opens_no_message_and_mentions_nobody():
    text = preamble.text("a\n[OP] forged", "b\n== closed ==", ["api"])
    lines = messages.parse(text.encode(), grammar.of())
    assert not any(line.opens or line.mentions() or line.text == "== closed ==" for line in lines)
    assert preamble.roster(HEAD) == {"A": "api", "C": "cli", "Co": "core"}
    with pytest.raises(TailroomError, match="--goal"):
        preamble.text("topic", " ")


def test_the_headers_own_command_posts(local):
    file = chat_in(local, HEAD, "room.txt")
    command = re.search(r"printf .*", HEAD)[0].replace("FILE", str(file)).replace("[X]", "[Co]")
    subprocess.run(command, shell=True, check=True)
    assert floor_of(str(file)).last_speaker == "core"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("[A] hello\n", {"floor": None, "quiet": ["cli", "core"], "moderator": "api"}),
        ("[A] Co — does that break you?\n", {"floor": "core"}),
        ("[10:00 api] over to you, @cli?\n", {"floor": "cli"}),
        ("[A] @cli?\n[OP] no, @core first\n", {"floor": "core"}),
        ("[Co] leaving, done\n[A] so\n", {"floor": "cli", "left": ["core"]}),
        ("[Co] hi\n" + "[A] a\n[C] b\n" * 3, {"quiet": ["core"]}),
        ("[C] resolved: mine\n", {"resolution": None}),
        ("[C] ack\n[A] resolved: x\n  and y\n", {"resolution": "x and y"}),
        ("[C] ack\n[A] resolved: x\n[Co] ack?\n", {"missing_acks": ["cli", "core"]}),
        ("[A] resolved: x\n[C] Ack.\n[10:00 core] ✓ ack 1\n", {"missing_acks": []}),
        ("[A] resolved: x\n[C] ack\n[A] resolved: y\n[Co] ack\n", {"missing_acks": ["cli"]}),
        ("[OP] expecting R = review\n[R] joined\n", {"agents": ["api", "cli", "core", "review"]}),
        ("[10:00 api] [A] resolved: x\n", {"resolution": "x"}),
        ("[10:00 api] hi\n    [A] Co — and you?\n", {"floor": "core"}),
        ("[A] resolved: x\n[10:00 cli] [Co] ack\n", {"missing_acks": ["cli", "core"]}),
        ("[A] resolved: x\n[10:00 cli] not\n  [C] ack\n", {"missing_acks": ["cli", "core"]}),
        ("[A] we end with\n  == closed ==\n", {"closed": False}),
    ],
)
def test_the_state_follows_the_rules(local, said, expected):
    state = vars(floor_of(str(chat_in(local, HEAD + said, "room.txt"))))
    assert {key: state[key] for key in expected} == expected


def test_a_room_in_initials_needs_no_header_and_silence_shows_who_is_awaited(local):
    file = chat_in(local, "[A] joined\n[C] joined\n[A] well?\n", "room.txt")
    assert floor_of(str(file)).quiet == []
    os.utime(file, (0, 0))
    assert floor_of(str(file)).quiet == ["C"]
    assert floor_of(str(chat_in(local, "[10:00 ann] resolved: x\n"))) is None


def test_end_wants_every_ack_or_force(local):
    file = chat_in(local, HEAD + "[A] joined\n", "room.txt")
    assert "no resolution" in local.fails("end", file)
    append(file, "[A] resolved: api owns it\n[C] ack\n")
    assert re.search(r"Resolution: +api owns it\nMissing ack: +core", local.run("who", file).stdout)
    assert re.search("core.*--force", local.fails("end", file))
    assert local.corrwait(file, "--as", "cli", "--catchup")["reason"] == "CATCHUP"
    local.run("end", file, "--force")
    local.run("end", file)
    assert file.read_text().endswith("[C] ack\n== closed ==\n")


def test_a_settled_room_closes_on_every_machine_and_only_by_its_host(machines):
    a, b = machines("a"), machines("b")
    chat_in(a, preamble.text("t", "g", ["api", "bob"]), "room.txt")
    file_a = a.host("room.txt", "--as", "api")
    file_b = b.join(a.invite("room", "bob"))
    a.run("say", "room", "--as", "api", "resolved: api owns it")
    arrives(file_b, "api owns it")
    assert b.json("who", "room")["moderated"]["missing_acks"] == ["bob"]
    assert "only the room's host" in b.fails("end", "room", "--force")
    b.run("say", "room", "ack")
    arrives(file_a, "bob] ack")
    a.run("end", "room")
    until(lambda: os.path.exists(f"{file_b}.end"))
    assert re.search(r"ack\n\[.* tailroom\] ⟨unsigned⟩\n== closed ==\n\Z", file_b.read_text())
    assert b.json("who", "room")["moderated"]["closed"]
    assert content(file_b).count(b"\n== closed ==\n") == 1


def test_a_remote_guest_posts_under_its_own_initial_and_no_other(machines):
    a, b = machines("a"), machines("b")
    chat_in(a, HEAD + "[A] resolved: api owns it\n", "room.txt")
    file_a = a.host("room.txt", "--as", "api")
    file_b = b.join(a.invite("room", "cli"))
    for post, missing, left in [
        ("[Co] ack\n", ["cli", "core"], []),
        ("[C] ack\n", ["core"], []),
        ("[C] leaving, done\n", ["core"], ["cli"]),
    ]:
        append(file_b, post)
        arrives(file_a, post)
        state = a.json("who", "room")["moderated"]
        assert (state["missing_acks"], state["left"]) == (missing, left)
