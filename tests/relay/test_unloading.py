"""A relay holds only the rooms that are in use."""

import asyncio

from tailroom.protocol import tokens
from tailroom.relay.rooms import history, posting, registry
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.storage.sqlite import SqliteStore
from tests.support.links import LinkedRoom


async def test_an_idle_room_leaves_memory_and_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "IDLE", 0.02)
    async with LinkedRoom(SqliteStore(str(tmp_path / "db"))) as attended:
        rooms, token = attended.registry, tokens.new_host()
        await rooms.create(tokens.room_of(token), RoomConfig("idle", ".md", "human"))
        await posting.post(await rooms.admit(token), "kept", "once")
        await attended.write("[10:00 human] hello\n", "H")
        del attended.room
        async with asyncio.timeout(60):
            while set(rooms.rooms) != {attended.uid}:
                await asyncio.sleep(0.02)

        caller = await rooms.admit(token)
        await posting.post(caller, "kept", "once")
        assert [each.text for each in (await history.after(caller.room, 0, 9)).messages] == ["kept"]


async def test_a_crowd_of_rooms_leaves_with_its_sub_rooms_and_its_sightings(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "IDLE", 0.05)
    rooms = registry.Registry(SqliteStore(str(tmp_path / "db")))

    async def visit(uid, token):
        await rooms.create(uid, RoomConfig("chat", ".md", "human"))
        await rooms.create(sub := tokens.sub_room(uid, "side"), RoomConfig("side", "", "", uid))
        caller = await rooms.admit(token, sub)
        with caller.room.attend(caller):
            await posting.post(caller, "@human hello")
            await caller.room.amend(lambda config: setattr(config, "ended", True))

    hosts = {tokens.room_of(token := tokens.new_host()): token for _ in range(50)}
    await asyncio.gather(*map(visit, hosts, hosts.values()))
    async with asyncio.timeout(60):
        while rooms.rooms:
            await asyncio.sleep(0.02)
    for uid, token in hosts.items():
        assert "human" in await rooms.store.activity.seen(uid)
        side = (await rooms.admit(token, tokens.sub_room(uid, "side"))).room
        assert (side.config.ended, (await history.one(side, 1)).text) == (True, "@human hello")
    await rooms.close()
