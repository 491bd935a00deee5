"""The read position that a relay keeps for a browser."""

import pytest

from tailroom.relay.rooms import posting
from tailroom.relay.rooms.config import Grant
from tailroom.relay.rooms.room import Caller
from tailroom.relay.rooms.unread import SeatReading
from tailroom.relay.storage.databases import open_store
from tests.support.links import LinkedRoom


@pytest.fixture
async def chat(tmp_path):
    async with LinkedRoom(await open_store(str(tmp_path), "")) as made:
        made.bob = Caller(made.room, False, [Grant("bob", kind="web", since=1)])
        made.reading = SeatReading(made.registry.store, made.bob)
        await made.write("[09:00 ann] @bob before the invite\n", "H")
        yield made


async def counts(chat):
    position = await chat.reading.look()
    return sum(each.count for each in position.stretches), [each.id for each in position.needs]


async def test_what_is_jumped_over_stays_unread(chat):
    said = [f"[10:00 ann] {n}{' @bob' * (n % 2000 == 0)}\n  more\n" for n in range(5000)]
    await chat.write("".join(said), "HB" * 5000)
    assert await counts(chat) == (5000, [2, 4002, 8002])
    await chat.reading.saw([range(4000, 4010), range(9990, 10_002)])
    await posting.post(chat.bob, "my own, @bob")
    await chat.write("[10:01 ann] one more\n", "H")
    assert await counts(chat) == (5000 - 5 - 6 + 1, [2, 8002])
    await chat.reading.saw([range(20_000)])
    assert await counts(chat) == (0, [])


async def test_a_question_waits_for_its_answer(chat):
    await chat.write("[10:00 ann] @bob may I? ⟨awaiting an answer⟩\n", "H")
    await chat.reading.saw([range(3)])
    await posting.post(chat.bob, "@cy something else")
    assert await counts(chat) == (0, [2])
    await posting.post(chat.bob, "yes", reply_to=2)
    assert await counts(chat) == (0, [])


async def test_an_edit_calls_only_while_it_mentions(chat):
    first = await chat.write("[10:00 ann] plain\n", "H")
    await chat.reading.saw([range(3)])
    erasing, second = chat.edit([first], "[10:00 ann] for @bob\n", "H")
    await chat.publish(erasing, second)
    assert await counts(chat) == (0, [2])
    await chat.reading.saw([range(2)])
    await chat.publish(*chat.edit([second], "[10:00 ann] for nobody\n", "H"))
    assert await counts(chat) == (0, [])
