"""What must hold for any input. Hypothesis checks it in the tests, and atheris on request."""

import base64
import contextlib
import time

from tailroom import names
from tailroom.bridge.mirror import remote_lines
from tailroom.bridge.mirror.local_lines import Intake
from tailroom.bridge.shared_folder import spool
from tailroom.chat import authorship, compose, grammar, messages, replies
from tailroom.chat.structure import Structure
from tailroom.errors import TailroomError
from tailroom.mqtt import retransmit
from tailroom.protocol import frames, invites, lineid
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run
from tests.fuzz import pieces

NOW = time.gmtime(1_800_000_000)
ROOM = grammar.of()
ROOMS = {
    "flat": b"[09:00 bob] hello\n",
    "round": "## Round 1 — bob → ann\n\nhello\n\n---\n".encode(),
    "stitchpad": "\n## @bob · 09:00 AM\n\nhello\n".encode(),
    "initials": b"[B] hello\n",
}
MEMBERS = {"ann", "bob", "b", "human"}


def chat(data):
    """Any bytes parse into lines that cover them exactly, and each line gets an id of its own."""
    lines = messages.parse(data, ROOM)
    assert b"".join(data[line.start : line.end] for line in lines) == data[: data.rfind(b"\n") + 1]
    for line in lines:
        assert "\n" not in line.text and not (line.opens and (line.code or line.inert))
        assert all(priority < len(messages.PRIORITIES) for _, priority in line.mentions())
        assert not line.opens or _seen(line.text).startswith(_seen(line.header.prefix))
    grouped = messages.group(lines)
    kept = {line.start for message in grouped for line in message.lines}
    assert all(line.start in kept or line.inert for line in lines)
    assert all(len(message.text) <= len(message.raw) for message in grouped)
    plain = grammar.split(data)
    roles = bytes(line.role for line in lines)
    run = Run(lineid.Numberer(IdSet()).assign(plain, roles, "ann"), data[: data.rfind(b"\n") + 1])
    assert len(set(run.line_ids())) == len(lines)
    assert lineid.are_derived(run.ids, plain, roles, "ann")


def _seen(text):
    """A header may be matched with other blanks, and without colours and BOMs."""
    return (
        grammar.as_seen(text.replace("\ufeff", "").encode()).split(b"\0")[0].translate(None, b" \r")
    )


def forgeries(data):
    heads = Structure(grammar.split(data), ROOM).heads
    return authorship.forgeries(data, heads, ROOM, {"ann"}, MEMBERS)


def placed(texts):
    """However ann's texts and the host's messages mix in a file, each line keeps its author."""
    host, guest = Intake(IdSet()), Intake(IdSet())
    guest.seats, host.guests = ["ann"], {"ann"}
    host.members = guest.members = MEMBERS
    file, cuts, expected, has_open_fence = ROOMS["flat"], [], ["bob"], False
    for text in texts:
        is_hosts, start = text in ROOMS.values(), len(file)
        new = remote_lines.Appendix(
            start, lambda a, b, file=file: file[a:b], {}, has_open_fence, host, NOW
        )
        for run, crosses in (host if is_hosts else guest).take(text).runs:
            if crosses:
                new.add(run)
        file, cuts, has_open_fence = file + new.text, cuts + new.cuts, new.has_open_fence
        for line in messages.parse(file, ROOM, 0, cuts):
            if line.start >= start and not is_hosts and not line.inert:
                assert names.seat_of(line.author or "") == "ann"
        expected += [messages.group(messages.parse(text, ROOM))[0].author] if is_hosts else []
    authors = [message.author for message in messages.group(messages.parse(file, ROOM, 0, cuts))]
    assert [each for each in authors if names.seat_of(each or "") != "ann"] == expected


def composed(text, dialect):
    """Any text becomes one message by its author, which hides none before it or after it."""
    room, name = ROOMS[dialect], "A" if dialect == "initials" else "ann"
    recent = [line.header for line in messages.parse(room, ROOM) if line.opens]
    try:
        written = compose.message(name, text, NOW, ROOM, recent)
    except TailroomError as error:
        assert error.code in ("empty_message", "too_large") or "\0" in text
        return
    found = messages.group(messages.parse(room + written + room + written, ROOM))
    assert [message.author for message in found] == [recent[0].author, name] * 2
    assert all(line.attached for line in found[1].lines)
    assert found[1].text == found[3].text == replies.split(text)[0]


def word(text):
    """A word is refused with a clear error, or it survives a round trip."""
    with contextlib.suppress(TailroomError):
        found = invites.decode(text)
        assert invites.decode(invites.encode(found)) == found
    with contextlib.suppress(TailroomError):
        key = invites.decode_key(text)
        assert invites.decode_key(invites.encode_key(key)) == key


def packed_word(data):
    for prefix in (pieces.INVITE, pieces.KEY):
        word(prefix[: prefix.index("_") + 1] + base64.urlsafe_b64encode(data).decode())


def frame(data):
    try:
        found = frames.decode(data)
    except TailroomError as error:
        assert error.code == "bad_frame"
        return
    assert type(frames.decode(frames.encode(found))) is type(found)
    for run in getattr(found, "runs", ()):
        assert len(run.lines()) == len(run.line_ids()) == run.count


def spooled(data):
    """No damage, in a record or around it, hides the whole record that follows."""
    good = spool.line(pieces.RECORDS[0], bytes(64))
    for damage in (data, spool.line(data, bytes(64)), good[: len(data)]):
        assert spool.parse(damage + good)[-1].body == pieces.RECORDS[0]


def packets(data):
    """Whatever a broker delivers, the stream holds no more than its window."""
    sequencer = retransmit.Sequencer(bytes(8))
    sequencer.unsent += b"to send"
    for message in data.split(b"\xff\xff"):
        if packet := retransmit.decode(message):
            answers = sequencer.hear(packet, 0)
            assert all(retransmit.decode(each.encode()) == each for each in answers)
    assert len(sequencer.take()) <= retransmit.WINDOW * retransmit.CHUNK
