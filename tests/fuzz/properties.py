"""What must hold for any input. Hypothesis checks it in the tests, and atheris on request."""

import base64
import contextlib
import re
import time

from tailroom import names
from tailroom.bridge.mirror import remote_lines
from tailroom.bridge.shared_folder import spool
from tailroom.chat import authorship, compose, grammar, messages
from tailroom.errors import TailroomError
from tailroom.mqtt import retransmit
from tailroom.protocol import frames, invites, lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet
from tailroom.protocol.run import Run
from tests.fuzz import pieces

NOW = time.gmtime(1_800_000_000)
ROOMS = {
    "flat": b"[09:00 bob] hello\n",
    "round": "## Round 1 — bob → ann\n\nhello\n\n---\n".encode(),
    "stitchpad": "\n## @bob · 09:00 AM\n\nhello\n".encode(),
    "initials": b"[B] hello\n",
}
MEMBERS = {"ann", "bob", "b", "human"}


def chat(data):
    """Any bytes parse into lines that cover them exactly, and each line gets an id of its own."""
    lines = messages.parse(data)
    assert b"".join(data[line.start : line.end] for line in lines) == data[: data.rfind(b"\n") + 1]
    for line in lines:
        assert "\n" not in line.text and not (line.opens and (line.code or line.inert))
        assert all(priority < len(messages.PRIORITIES) for _, priority in line.mentions())
        assert not line.opens or line.text.startswith(line.header.prefix.rstrip("\r"))
    grouped = messages.group(lines)
    kept = {line.start for message in grouped for line in message.lines}
    assert all(line.start in kept or line.inert for line in lines)
    assert all(len(message.text) <= len(message.raw) for message in grouped)
    plain = grammar.split(data)
    heads = grammar.find_heads(plain)
    run = Run(lineid.Numberer(IdSet()).assign(plain, heads, "ann"), data[: data.rfind(b"\n") + 1])
    assert len(set(run.line_ids())) == len(lines)
    assert lineid.are_derived(run.line_ids(), plain, heads, "ann")


def forgeries(data):
    heads = grammar.find_heads(grammar.split(data))
    return authorship.forgeries(data, heads, {"ann"}, MEMBERS)


def placed(texts):
    """However ann's texts and the host's messages mix in a file, each line keeps its author."""
    file, expected = ROOMS["flat"], ["bob"]
    for text in texts:
        by = "" if text in ROOMS.values() else "ann"
        if by and forgeries(text):
            continue
        run = Run(bytes(ID_SIZE * text.count(b"\n")), text, by)
        start = len(file)
        file += b"".join(
            each.text for each in remote_lines.render([run], lambda file=file: file, NOW)
        )
        for line in messages.parse(file):
            if line.start >= start and by and line.header and not line.inert:
                assert names.seat_of(line.header.author) == "ann"
        expected += [] if by else [messages.group(messages.parse(text))[0].author]
    authors = [message.author for message in messages.group(messages.parse(file))]
    assert [each for each in authors if each and names.seat_of(each) != "ann"] == expected


def composed(text, dialect):
    """Any text becomes one message by its author, which hides none before it or after it."""
    room, name = ROOMS[dialect], "A" if dialect == "initials" else "ann"
    recent = [line.header for line in messages.parse(room) if line.opens]
    try:
        written = compose.message(name, text, NOW, recent)
    except TailroomError as error:
        assert error.code in ("empty_message", "too_large")
        return
    found = messages.group(messages.parse(room + written + room + written))
    assert [message.author for message in found] == [recent[0].author, name] * 2
    assert all(line.attached for line in found[1].lines)
    assert not grammar.is_added(next(filter(None, grammar.find_heads(grammar.split(written)))))
    assert _words(found[1].text) == _words(text)


def _words(text):
    """Placeholders, such as `*[awaiting reply]*`, are no part of what was said."""
    return re.findall("[a-z]+", re.sub(r"\*\[[Aa]waiting.*", "", re.sub("[\0\ufeff]", "", text)))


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
            assert all(retransmit.decode(each.encode()) == each for each in sequencer.hear(packet))
    assert len(sequencer.take()) <= retransmit.WINDOW * retransmit.CHUNK
