"""The work that keeping receipts takes with each append."""

import asyncio
import random
from types import SimpleNamespace

from tailroom.bridge.room import presence
from tailroom.chat import messages
from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.presence.outline import Outline
from tailroom.protocol.lineid import ID_SIZE
from tailroom.state.permissions import Permissions
from tests.support.homes import append, replace


class Numbered:
    """A room whose lines' numbers are their offsets, plus one. It counts the look-ups."""

    is_synced = True

    def __init__(self, chat):
        self.record, self.looked_up = SimpleNamespace(file=chat), 0
        self.runner = self
        self.mount = SimpleNamespace(call=asyncio.to_thread, answers=lambda: asyncio.sleep(0))

    def has_sent_all(self):
        return True

    async def ids_at(self, offsets):
        self.looked_up += len(offsets)
        return [(offset + 1).to_bytes(ID_SIZE) for offset in offsets]

    async def call(self, call):
        ids = call.lines
        return [int.from_bytes(ids[at : at + ID_SIZE]) for at in range(0, len(ids), ID_SIZE)]


def test_a_step_costs_no_more_for_a_long_message_or_for_skipped_stretches(local, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    chat, parsed, parse = local.folder / "chat.md", [], messages.parse
    monkeypatch.setattr(
        messages, "parse", lambda text, *rest: parsed.append(len(text)) or parse(text, *rest)
    )
    append(chat, "[10:00 ann] log\n" + "  a step took long\n" * 20_000)
    room, inbox = Numbered(str(chat)), Inbox(str(chat), Interest("bob"))
    sharer = presence._Sharer(room)

    def step(then=lambda: inbox.take(lambda _: True)):
        append(chat, "[10:01 ann] more\n")
        then()
        parsed.clear()
        room.looked_up = 0
        asyncio.run(sharer._cards(Permissions(str(chat)), {}))
        return sum(parsed), room.looked_up

    step()
    for _ in range(3):
        step(inbox.skip)
        for size, looked_up in step(), step(lambda: None):
            assert size < 200 and 0 < looked_up <= 6


def test_an_outline_agrees_with_parsing_afresh_through_appends_and_rewrites(local, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    chat, outline, rng, places = local.folder / "chat.md", Outline(5), random.Random(1), []
    for n in range(60):
        body = "  and more\n" * rng.choice([0, 0, 2, 900])
        append(chat, f"[10:00 {rng.choice(['ann', 'bob', 'cy'])}] {n}\n{body}")
        if n % 20 == 19:
            top = b"[09:00 dee] on top\n"
            replace(chat, top + chat.read_bytes())
        with ChatFile(str(chat)) as file:
            places.append(file.size)
            for at in map(file.line_start, rng.choices(places, k=2)):
                last = [each.lines[0].start for each in file.last_messages(5, at)]
                assert [each.start for each in outline.above(file, at)] == last
                if file.count_lines(at, file.size) < 2000:
                    below = [line for line in file.lines(at, file.size) if line.opens]
                    assert outline.below(file, at) == {e.author: e.start for e in below[::-1]}
