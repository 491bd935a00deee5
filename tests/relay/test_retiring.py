"""A room that its host moves or leaves is deleted from the old relay."""

import asyncio
import contextlib

import pytest

from tailroom.errors import TailroomError
from tailroom.protocol import calls, invites, tokens
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.subroom_calls import create_sub
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.sqlite import SqliteStore
from tests.support.homes import append, arrives, content, said, until
from tests.support.relays import Api, RelayProcess


def is_put_out(guest, file):
    until(lambda: "moved or deleted" in (guest.status(file)["problem"] or ""))


def has_no_old_copy(home):
    until(lambda: not home.json("status")["retiring"])


def on_relay(machines):
    relay, a, b = RelayProcess(machines("old")), machines("a"), machines("b")
    return relay, a, relay.host(a), b, b.join(a.invite("chat", "bob"))


def test_a_move_takes_in_the_old_relays_lines_and_deletes_its_copy(machines):
    relay, a, file_a, b, file_b = on_relay(machines)
    side_a = a.json("sub", "chat", "side", "--as", "human")["file"]
    until(lambda: len(b.json("status")["rooms"]) == 2)
    side_b = b.json("status")["rooms"][1]["file"]
    a.run("down")
    for file in (file_b, side_b):
        append(file, "[10:00 bob] only on the old relay\n")
        b.settled(file)

    assert "Guests follow by" in a.run("host", file_a, "--listen", "127.0.0.1:0").stdout
    has_no_old_copy(a)
    assert relay.admin("rooms")["rooms"] == []
    arrives(file_a, "only on the old relay")
    arrives(side_a, "only on the old relay")
    append(file_b, "[10:01 bob] after the move\n")
    arrives(file_a, "after the move")
    assert Api.invited(a, "chat", "ann").texts("chat")[-2:] == [
        "only on the old relay",
        "after the move",
    ]
    assert content(file_a).count(b"only on the old relay") == 1

    assert a.json("host", file_a, "--relay", relay.key)["moved"]
    append(side_b, "[10:02 bob] and back\n")
    arrives(side_a, "and back")


def test_an_old_relay_that_was_away_gives_its_lines_and_is_deleted_after_a_restart(machines):
    relay, a, file_a, b, file_b = on_relay(machines)
    a.run("down")
    append(file_b, "[10:00 bob] late\n")
    b.settled(file_b)
    relay.stop()
    assert "not yet deleted" in a.run("host", file_a, "--listen", "127.0.0.1:0").stderr
    a.kill()
    a.run("up")
    append(file_a, "[10:01 human] meanwhile\n")
    a.settled(file_a)
    relay.start()
    arrives(file_b, "meanwhile")
    arrives(file_a, "late")
    assert said(file_a) == ["[10:01 human] meanwhile", "[10:00 bob] late"]
    until(lambda: Api.invited(a, "chat", "ann").texts("chat") == ["meanwhile", "late"])


def test_another_key_is_no_move_and_a_revoked_one_does_not_keep_the_copy(machines):
    relay, a, file_a, _, file_b = on_relay(machines)
    assert not a.json("host", file_a, "--relay", relay.admin("new-key", "two")["key"])["moved"]
    append(file_b, "[10:00 bob] still seated\n")
    arrives(file_a, "still seated")
    relay.admin("revoke-key", "two")
    a.run("host", file_a, "--listen", "127.0.0.1:0")
    until(lambda: relay.admin("rooms")["rooms"] == [])


@contextlib.contextmanager
def bridged(home, file, relay):
    """Yields what the bridge said as it started."""
    bridge = home.popen("bridge", file, "--relay", relay.key)
    greeting = bridge.stderr.readline()
    home.settled(file)
    yield greeting
    bridge.terminate()
    bridge.wait()


def test_a_foreground_bridge_moves_and_leaves_and_a_move_back_is_not_deleted(machines):
    old, new, a = RelayProcess(machines("old")), RelayProcess(machines("new")), machines("a")
    file = a.folder / "chat.md"
    with bridged(a, file, old):
        api = Api.invited(a, "chat", "ann")
    old.stop()
    with bridged(a, file, new) as greeting:
        assert "new invite" in greeting
    old.start()
    with bridged(a, file, old):
        has_no_old_copy(a)
    api.post("chat", "while no bridge ran")

    with bridged(a, file, new):
        arrives(file, "while no bridge ran")
        has_no_old_copy(a)
    assert old.admin("rooms")["rooms"] == []
    assert len(new.admin("rooms")["rooms"]) == 1
    a.run("leave", "chat")
    until(lambda: new.admin("rooms")["rooms"] == [])


def test_a_host_that_leaves_while_down_deletes_the_room_once_it_is_up(machines):
    pair = machines.pair()
    pair.a.host("other.md")
    pair.a.run("down")
    assert "not yet deleted" in pair.a.run("leave", "chat").stderr
    assert "not yet deleted" in pair.a.run("deny", pair.file_a, "bob").stderr
    pair.a.run("up")
    is_put_out(pair.b, pair.file_b)
    has_no_old_copy(pair.a)


def test_a_host_that_leaves_while_its_relay_is_away_deletes_the_room_later(machines):
    relay, a, _, b, file_b = on_relay(machines)
    relay.stop()
    assert not a.json("leave", "chat")["relay_told"]
    relay.start()
    is_put_out(b, file_b)
    assert relay.admin("rooms")["rooms"] == []


def test_a_relay_under_a_new_address_keeps_the_room_and_its_seats(machines):
    relay, a, b = RelayProcess(machines("relay"), "--plain"), machines("a"), machines("b")
    file_a = relay.host(a)
    file_b = b.join(a.invite("chat", "bob"))
    key = invites.decode_key(relay.key)
    key.address.urls = [relay.url.replace("127.0.0.1", "localhost")]
    assert not a.json("host", file_a, "--relay", invites.encode_key(key))["moved"]
    append(file_b, "[10:00 bob] still seated\n")
    arrives(file_a, "still seated")


@pytest.mark.parametrize("turns", [0, 1, 8])
async def test_a_sub_room_that_is_opened_as_its_parent_is_deleted_goes_too(tmp_path, turns):
    registry, token = Registry(SqliteStore(str(tmp_path / "db"))), tokens.new_host()
    room = await registry.create(tokens.room_of(token), RoomConfig("chat", "", "human"))
    await create_sub(Peer(registry), calls.CreateSub("side", token=token))

    async def reopen():
        for _ in range(turns):
            await asyncio.sleep(0)
        with contextlib.suppress(TailroomError):
            await create_sub(Peer(registry), calls.CreateSub("side", token=token))

    await asyncio.gather(registry.delete(room), reopen())
    left = await registry.configs()
    await registry.close()
    assert left == {}
