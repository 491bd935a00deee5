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
