"""A client or a relay that ignores the rules which our own bridge keeps."""

import contextlib
import sqlite3

import msgspec
import pytest

from tailroom.bridge.transport import race
from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.protocol import frames, invites, lineid, tokens
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, roles_from
from tests.support.homes import arrives, content


def run_of(text, by):
    roles = roles_from(text, grammar.of())
    return Run(lineid.Numberer(IdSet()).assign(grammar.split(text), roles, by), text, by)


async def answer(channel, frame, *kinds):
    await channel.send(frame)
    while not isinstance(reply := await channel.receive(), kinds):
        pass
    return reply


async def test_the_relay_itself_enforces_authorship_and_rooms(local):
    file, other = local.host(), local.host("other.md")
    invite = invites.decode(local.invite(file, "bob"))
    other_room = invites.decode(local.invite(other, "bob")).room
    token = tokens.new(invite.room)
    channel = (await race.dial(invite.address)).channel
    try:
        redeem = frames.Call(0, "redeem", {"token": token, "secret": invite.secret})
        assert not (await answer(channel, redeem, frames.Reply)).code
        assert not (await answer(channel, redeem, frames.Reply)).code
        refused = await answer(
            channel,
            frames.Open(other_room, [token], frames.LogPlace()),
            frames.Close,
            frames.Opened,
        )
        assert "no seat in that room" in refused.reason
        call = frames.Call(
            1,
            "policy",
            {"token": token, "owner": "bob", "access": {}},
        )
        assert (await answer(channel, call, frames.Reply)).code == "forbidden"

        await answer(channel, frames.Open(invite.room, [token], frames.LogPlace()), frames.Opened)
        humans = run_of(b"[10:00 human] stop\n", "bob")
        runs = [
            humans,
            run_of(b"[10:00 human] as the host\n", ""),
            run_of(b"[10:00 bob] x\r[10:00 human] hidden\n", "bob"),
            Run(humans.ids, b"[10:00 bob] takes the id of another's line\n", "bob"),
            run_of(b"[10:00 bob] honest\n", "bob"),
        ]
        ack = await answer(channel, frames.Publish(invite.room, 1, runs), frames.Ack)
        assert sorted(ack.refused) == [0, 1, 2, 3]
    finally:
        await channel.close()
    arrives(file, "honest")
    assert content(file) == b"[10:00 bob] honest\n"


@pytest.mark.parametrize(("label", "suffix"), [("../../x", ".md"), ("/tmp/x", "/../../../x")])
def test_a_room_id_from_a_relay_cannot_leave_the_rooms_folder(machines, label, suffix):
    a, b = machines("a"), machines("b")
    invite = a.invite(a.host(), "bob")
    a.run("down")
    with contextlib.closing(sqlite3.connect(a.home / "relay" / "relay.db")) as db, db:
        [(key, body)] = db.execute("SELECT key, body FROM documents WHERE key LIKE 'room/%'")
        config = msgspec.json.decode(body) | {"label": label, "suffix": suffix}
        db.execute(
            "UPDATE documents SET body = ? WHERE key = ?", (msgspec.json.encode(config), key)
        )
    a.run("up")
    a.settled(a.folder / "chat.md")
    assert b.join(invite).parent == b.home / "rooms"


def test_a_room_id_in_an_invite_must_be_an_identity(local):
    word = invites.pack("tr1_", msgspec.msgpack.encode([{}, "../x", "secret"]))
    assert "not a whole invite" in local.fails("join", word)


def test_an_invite_is_short_and_one_of_the_first_release_means_the_same():
    address = frames.Address(["https://192.168.1.7:7475"], "9f" * 32)
    for reach in (frames.Address(["unix:/a", "http://b:1"], "", "mqtt://c"), address):
        invite = invites.InviteCode(reach, "48" * 12, "8A6JzXVun2dtuCmreVSqzg")
        old = invites.pack("tr1_", msgspec.msgpack.encode([reach, invite.room, invite.secret]))
        word = invites.encode(invite)
        assert invites.decode(old) == invites.decode(word) == invite
    assert word.startswith("tr1_") and len(word) < 130
    for end in range(len(word)):
        with pytest.raises(TailroomError, match="not a whole invite"):
            invites.decode(word[:end])
    with pytest.raises(TailroomError, match="upgrade tailroom here"):
        invites.decode(invites.pack("tr1_", b"\x7f\xc1"))
