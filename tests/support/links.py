"""A relay in this process, and members who speak the link's frames to it without a bridge."""

import asyncio
import contextlib
import itertools

from tailroom import version
from tailroom.chat import grammar
from tailroom.protocol import frames, lineid, tokens
from tailroom.protocol.channels import memory_pair
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, join_lines
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.session import LinkSession
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.relay.rooms.registry import Registry


class LinkedRoom:
    """Its owner is `human`. One link holds the host's token, and another those of bob and cat."""

    def __init__(self, store):
        self.registry, self.token = Registry(store), tokens.new_host()
        self.uid = tokens.room_of(self.token)
        self._numberer, self._numbers = lineid.Numberer(IdSet()), itertools.count()
        self._serving = []

    async def __aenter__(self):
        self.room = await self.registry.create(self.uid, RoomConfig("chat", ".md", "human"))
        self.seats = {name: tokens.new(self.uid) for name in ("bob", "cat")}
        for name, token in self.seats.items():
            await self.room.amend(lambda config, n=name, t=token: config.seat(t, Grant(n)))
        self._host, self._guests = (
            await self.link(self.token),
            await self.link(*self.seats.values()),
        )
        return self

    async def __aexit__(self, *_):
        for task in self._serving:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
        await self.registry.close()

    async def link(self, *held):
        inner, outer = memory_pair()
        self._serving.append(asyncio.create_task(LinkSession(Peer(self.registry), inner).serve()))
        await outer.send(frames.Ping(version.PROTOCOL))
        await outer.send(frames.Open(self.uid, list(held), frames.LogPlace()))
        return outer

    def run(self, text, roles, by="", parent=None, **fields):
        data, roles = text.encode(), roles.encode()
        ids = self._numberer.assign(grammar.split(data), roles, by)
        return Run(ids, data, by, roles=roles, parent=parent.id_at(0) if parent else b"", **fields)

    def stones(self, *runs, by="", **fields):
        stones = {key: stone for run in runs for key, stone in run.tombstones().items()}
        return Run(b"".join(stones), join_lines(stones.values()), by, forget=True, **fields)

    def edit(self, old, text, roles, by=""):
        """`old` is the runs of the version before."""
        erasing = self.stones(*old, by=by, edits=True, parent=old[0].id_at(0))
        return erasing, self.run(text, roles, by, old[0], edits=True)

    async def publish(self, *runs):
        """Why runs were refused, by their index."""
        channel = self._guests if runs[0].by else self._host
        await channel.send(frames.Publish(self.uid, next(self._numbers), list(runs)))
        while not isinstance(answer := await channel.receive(), frames.Ack | frames.Close):
            pass
        return answer.refused

    async def write(self, text, roles, by="", parent=None, **fields):
        run = self.run(text, roles, by, parent, **fields)
        assert await self.publish(run) == {}
        return run

    async def served(self):
        """The runs that a new mirror gets."""
        channel, runs = await self.link(self.token), []
        while True:
            if isinstance(frame := await channel.receive(), frames.Lines):
                runs += frame.runs
                if frame.cursor.seq == frame.head:
                    return runs
