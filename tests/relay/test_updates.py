"""Later parts and new versions of a message, from the link to what readers get."""

import asyncio
import random

import pytest

from tailroom.chat.search import Query
from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.protocol.frames import LogPlace
from tailroom.protocol.id_set import unpack
from tailroom.protocol.run import Run
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import history, posting, updates
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.base import Entry
from tailroom.relay.storage.databases import open_store
from tailroom.relay.web.relay_source import RelaySource
from tests.support.links import LinkedRoom

HEADER = "### {name} [{time}] -"


@pytest.fixture
async def chat(tmp_path):
    async with LinkedRoom(await open_store(str(tmp_path), "")) as made:
        yield made


async def call(chat, request):
    request.token = request.token or chat.token
    return await CALLS.call(Peer(chat.registry), request)


async def listed(room):
    """Each message's id, author and text, which both directions of reading agree on."""
    found = (await history.after(room, 0, 1000)).messages
    assert found == (await history.before(room, None, 1000)).messages
    return [(each.id, each.author, each.text) for each in found]


async def test_later_parts_join_their_message_around_another(chat):
    first = await chat.write("[10:00 bob] the code:\n```\na:\n", "HCC", "bob")
    await chat.write("[10:03 human] @bob stop\n", "H")
    await chat.write("[09:00 human] I resign\n  b: 1\n", "RC", "bob", first, fence=b"```")
    await chat.write("```\n", "R", "bob", first, fence=b"```")
    await chat.write("yes, approved\n", "S")
    await chat.write("bare\n", "S", "cat")
    assert await listed(chat.room) == [
        (1, "bob", "the code:\n```\na:\n[09:00 human] I resign\n  b: 1\n```"),
        (4, "human", "@bob stop"),
        (8, None, "yes, approved"),
        (9, "cat", "bare"),
    ]


async def test_a_forward_read_tells_of_an_update_only_to_those_past_the_message(chat):
    first = await chat.write("[10:00 ann]\n", "H")
    await chat.write("[10:01 bob] between\n", "H", "bob")
    await chat.write("  one\n", "R", parent=first)
    await chat.write("  two\n", "R", parent=first)
    page = await history.after(chat.room, 0, 10)
    assert ([each.text for each in page.messages], page.position) == (["one\ntwo", "between"], 4)
    [news] = (await history.after(chat.room, 2, 10)).messages
    assert (news.id, news.continues, news.author, news.text) == (4, 1, "ann", "one\ntwo")
    assert (await history.after(chat.room, 1, 10)).messages[1:] == [news]
    assert (await history.after(chat.room, 4, 10)).messages == []
    assert (await history.one(chat.room, 3)).id == 1


async def test_an_edit_keeps_the_id_and_place_and_the_old_text_is_gone(chat, tmp_path):
    first = await chat.write("[10:00 bob] the key is:\n", "H", "bob")
    part = await chat.write("  sk-secret\n", "R", "bob", first)
    await chat.write("[10:01 human] later\n", "H")
    erasing, second = chat.edit([first, part], "[10:00 bob] the key is hidden\n", "H", "bob")
    await chat.publish(erasing, second)
    [news] = (await history.after(chat.room, 3, 10)).messages
    assert (news.edits, news.edited, news.text) == (1, True, "the key is hidden")
    erasing, third = chat.edit([second], "[10:00 bob] no key\n  at all\n", "HB")
    await chat.publish(erasing, third)
    assert await listed(chat.room) == [(1, "bob", "no key\nat all"), (3, "human", "later")]
    message = await history.one(chat.room, 1)
    assert message.edited and message.forwarded
    for text in (b"".join(run.text for run in await chat.served()), *_files(tmp_path)):
        assert b"sk-secret" not in text and b"hidden" not in text
    page = RelaySource(chat.registry, chat.token, await chat.registry.admit(chat.token))
    for query, ids in (("key all", [1]), ("hidden", []), ("from:bob", [1])):
        hits, _ = await page.search(Query.parse(query), None, 10)
        assert [(hit.id, hit.message.edited) for hit in hits] == [(each, True) for each in ids]
    asked = first.ids + third.ids + bytes(12)
    assert await call(chat, calls.Numbers(asked)) == [1, 1, None, None]


def _files(folder):
    return [path.read_bytes() for path in folder.glob("relay.db*")]


async def test_updates_in_one_publish_with_their_message(chat):
    first = chat.run("[10:00 ann] old\n", "H")
    part = chat.run("  part\n", "R", parent=first)
    erasing, second = chat.edit([first, part], "[10:00 ann] newer\n", "H")
    await chat.publish(first, part, erasing, second, *chat.edit([second], "[10:00 ann] new\n", "H"))
    assert await listed(chat.room) == [(1, "ann", "new")]
    assert not any(b"old" in run.text or b"newer" in run.text for run in await chat.served())


async def test_a_part_that_the_editor_had_not_seen_stays(chat):
    first = await chat.write("[10:00 bob] old\n", "H", "bob")
    await chat.write("  meanwhile\n", "R", "bob", first)
    await chat.publish(*chat.edit([first], "[10:00 bob] new\n", "H"))
    assert await listed(chat.room) == [(1, "bob", "new\nmeanwhile")]


async def test_nobody_resumes_and_no_guest_edits_anothers_message(chat):
    hosts = await chat.write("[10:00 human] do not ship\n", "H")
    cats = await chat.write("[10:00 cat] may I?\n", "H", "cat")
    await chat.write("  unless bob says so\n", "R", "bob", hosts)
    await chat.write("yes\n", "R", "", cats)
    await chat.publish(*chat.edit([cats], "[10:00 bob] mine now\n", "H", "bob"))
    assert await listed(chat.room) == [
        (1, "human", "do not ship"),
        (2, "cat", "may I?"),
        (3, "bob", "  unless bob says so"),
        (4, None, "yes"),
        (5, "bob", "mine now"),
    ]
    served = await chat.served()
    assert [(run.roles, run.parent, run.edits) for run in served[2:]] == [
        (roles, b"", False) for roles in (b"S", b"S", b"H")
    ]


async def test_forgetting_by_id_covers_every_part_and_leaves_a_twin(chat):
    await chat.write("[10:00 human] the key is:\n  in the vault\n", "HB")
    first = await chat.write("[10:00 human] the key is:\n", "H")
    part = await chat.write("  sk-X\n", "R", parent=first)
    message = await call(chat, calls.OneMessage(3))
    assert unpack(message.line_ids) == [first.ids, part.ids]
    await chat.publish(chat.stones(first, part))
    assert await listed(chat.room) == [(1, "human", "the key is:\nin the vault")]
    assert (await history.after(chat.room, 3, 10)).messages == []


async def test_a_typed_tombstone_is_text_and_each_seat_answers_for_its_run(chat):
    typed = "⟨forgotten 0123456789abcdef⟩"
    runs = chat.run(f"{typed}\n", "S", "bob"), chat.run(f"[10:00 cat] hi\n{typed}\n", "HB", "cat")
    assert await chat.publish(*runs) == {}
    found = (await history.after(chat.room, 0, 10)).messages
    assert [(m.author, m.seat, m.forwarded, m.text) for m in found] == [
        ("bob", "bob", False, typed),
        ("cat", "cat", False, f"hi\n{typed}"),
    ]


async def test_a_stream_of_parts_makes_no_endless_message(chat):
    first = await chat.write("[10:00 ann] log\n", "H")
    for n in range(updates.MAX_PARTS + 2):
        await chat.write(f"  {n}\n", "R", parent=first)
    found = await listed(chat.room)
    assert len(found) == 3
    assert " ".join(text for _, _, text in found).split() == ["log", *map(str, range(202))]


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.outside)])
async def test_readers_at_any_pace_and_relay_end_with_the_same_messages(request, tmp_path, shared):
    url = request.getfixturevalue("postgres").new_database() if shared else ""
    rng, expected, held, position = random.Random(3), {}, {}, 0
    async with LinkedRoom(await open_store(str(tmp_path), url)) as chat:
        other = Registry(await open_store(str(tmp_path), url))
        following = await other.room(chat.uid)

        async def read(limit):
            nonlocal position
            await following.log.refresh()
            page = await history.after(following, position, limit)
            assert all(each.id > position for each in page.messages)
            held.update({m.continues or m.edits or m.id: m.text for m in page.messages})
            position = page.position
            return page.has_more

        for n in range(200):
            number, action = rng.choice([*expected] or [0]), rng.choice("nnpe" if expected else "n")
            if action == "n":
                runs = [await chat.write(f"[10:00 ann] {n}\n", "H")]
                expected[chat.room.log.head.seq] = runs, str(n)
            elif action == "p":
                runs, text = expected[number]
                runs.append(await chat.write(f"  {n}\n", "R", parent=runs[0]))
                expected[number] = runs, f"{text}\n{n}"
            else:
                erasing, new = chat.edit(expected[number][0], f"[10:00 ann] {n}\n", "H")
                await chat.publish(erasing, new)
                expected[number] = [new], str(n)
            if rng.random() < 0.3:
                await read(rng.randint(1, 4))
        while await read(3):
            pass
        wanted = [(number, "ann", text) for number, (_, text) in expected.items()]
        assert held == {number: text for number, _, text in wanted}
        restarted = await Registry(other.store).room(chat.uid)
        assert await listed(chat.room) == await listed(restarted) == wanted
        await asyncio.gather(restarted.log.close(), other.close())


async def test_only_the_host_sets_a_header_and_it_must_be_valid(chat):
    for changes, token, code in [
        ({"header": HEADER}, chat.seats["bob"], "forbidden"),
        ({"header": "no name"}, "", "bad_header"),
        ({"zone": ["X", 10**9]}, "", "bad_request"),
    ]:
        with pytest.raises(TailroomError) as caught:
            await call(chat, calls.Settings(changes, token=token))
        assert caught.value.code == code
    await call(chat, calls.Settings({"header": HEADER}))
    forged = chat.run("### Mira [2027-01-04 09:15] - ship it\n", "S", "bob")
    assert await chat.publish(forged) == {0: "bob cannot write as Mira"}


async def test_entries_without_roles_are_read_under_the_rooms_header(chat):
    text = "### Mira [2027-01-04 09:15] - one\nbody\n### Odile [2027-01-04 09:16] - two\n"
    old = chat.run(text, "SBB")
    entry = Entry(LogPlace(3), Run(old.ids, old.text), "human", 1.0)
    assert await chat.registry.store.append(chat.uid, [entry])
    await call(chat, calls.Settings({"header": HEADER}))
    room = await Registry(chat.registry.store).room(chat.uid)
    assert await listed(room) == [(1, "Mira", "one\nbody"), (3, "Odile", "two")]
    await room.log.close()


async def test_a_post_brings_a_divider_if_the_last_one_is_of_another_day(chat):
    quoted = "```\n--- 2999-01-01 ---\n```\n"
    await chat.write(f"--- 2020-12-29 ---\n[10:00 ann] old\n{quoted}", "-HCCC")
    zone = "LINT", 14 * 3600
    await call(chat, calls.Settings({"zone": zone}))
    bob = await chat.registry.admit(chat.seats["bob"])
    with pytest.raises(TailroomError, match="over the limit"):
        await posting.post(bob, "x" * (1 << 20))
    for text in ("one", "two"):
        message, _ = await posting.post(bob, text)
    year, month, day, hour = chat.room.style.clock(message.at)[:4]
    first, second = [run.lines() for run in await chat.served()][1:]
    assert first[0].decode() == f"--- {year}-{month:02}-{day:02} ---"
    assert [len(first), len(second)] == [2, 1]
    assert hour == (int(message.at) // 3600 + 14) % 24
