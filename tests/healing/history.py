"""One seeded history of three machines and a relay.

Where the files cannot tell what happened, an event says so to the oracle, with the reason. Nothing
else is excused. To try more seeds: `python -m tests.healing.history $(seq 1000)`.
"""

import logging
import os
import random
import re
import sys
import tempfile
from collections import Counter

from tailroom.bridge.mirror import ledger as ledgers
from tailroom.chat import writes
from tailroom.chat.interest import Interest
from tailroom.join.inbox.inbox import Inbox
from tests.healing.oracle import RELAY, Message, Oracle, said, tag_in
from tests.healing.world import World

NAMES = ("ann", "bob", "cy")
VIEWS = {*NAMES, RELAY}
LEARNED = "### {name} [{time}] -"
# A room's template, and the forms of a message there. The last form is written again and again.
ROOMS = {
    "flat": (
        "",
        "[{clock} {name}] {words}\n",
        "[{clock} {name}] result:\n  {words}\n  Done.\n",
        "[{clock} {name}] {words}\n```\nmake test\n```\n",
        "[10:00 {name}] ok\n",
    ),
    "stitchpad": (
        "",
        "## @{name} · {clock}\n\n{words}\n\n",
        "## @{name} · {clock}\n\nDone:\n- {words}\nNot done:\n- tests\n\n",
        "## @{name} · 10:00\n\nok\n\n",
    ),
    "learned": (
        LEARNED,
        "### {name} [2027-01-04 {clock}] - {words}\n\nDone:\n- build\n\n",
        "### {name} [2027-01-04 {clock}] - work\n\n{words}\n```\nmake test\n```\n\n",
        "### {name} [2027-01-04 10:00] - ack\n\nok\n\n",
    ),
    "unknown": (
        "",
        "### {name} {number}\n\nDone:\n- {words}\nNot done:\n- tests\n\n",
        "{name}> {words}\n",
        "{name}> ok\n",
    ),
}
EVENTS = {
    "post": 12,
    "post_bare": 3,
    "post_in_halves": 1,
    "load": 3,
    "insert": 3,
    "edit": 2,
    "trim": 2,
    "save_unchanged": 1,
    "sync_tool_swaps": 1,
    "post_and_hang_up": 1.5,
    "partition": 2,
    "slow_down": 2,
    "carry_twice": 3,
    "crash": 3,
    "recover": 4,
    "lose_ledger": 1,
    "wipe_relay": 0.5,
    "read": 3,
}
_WORDS = [a + b for a in ("ba", "de", "ki", "lo", "mu", "ra", "so", "tu") for b in "lnrstx"]


class Person:
    """Whoever uses one machine."""

    def __init__(self, machine):
        self.machine, self.name = machine, machine.name
        self.inbox, self.given = Inbox(str(machine.path), Interest("reader")), Counter()
        self.inbox.begin()
        # The text in an editor, and the messages written here that the bridge may not have read.
        self.buffer, self.unseen = None, []
        # What saves have removed, since the bridge last had the file in step.
        self.removed, self.tidied = [], []
        # What the bridge had at a time when it and the relay were in step.
        self.heard, self.is_rebuilding, self.is_copied = set(), False, False
        # Messages whose earlier versions were wiped with the relay before the bridge had them.
        self.missed = set()
        self.last, self.wrote_at, self.was_rewritten = None, 0, False


def script(seed, length=30):
    """Each event with its machine, the seed of its details, and the seconds that pass after it."""
    rng = random.Random(seed)
    # Each history leaves some kinds of event out, so that the others meet more often.
    kinds = [each for each in EVENTS if each in ("post", "recover") or rng.random() < 0.6]
    return [
        (event, rng.randrange(len(NAMES)), rng.random(), rng.choice([0, 0.05, 0.5, 4, 4]))
        for event in rng.choices(kinds, [EVENTS[each] for each in kinds], k=length)
    ]


class History:
    def __init__(self, folder, seed, tally):
        self.tally, self.story, self.script = tally, [], script(seed)
        self.kind = list(ROOMS)[seed % len(ROOMS)]
        self.header, *self.forms = ROOMS[self.kind]
        self.folder, self.oracle, self.minute = folder, Oracle(tally), 601
        self.messages = self.oracle.messages

    def run(self):
        with World(self.folder, NAMES, self.header) as self.world:
            self.people = [Person(machine) for machine in self.world.machines]
            try:
                for event, at, seed, seconds in self.script:
                    self.random = random.Random(seed)
                    self.story.append(f"{NAMES[at]}: {event}")
                    getattr(self, event)(self.people[at])
                    self.tally[event] += 1
                    self.wait(seconds)
                self.check()
            except Exception as error:
                files = (f"--- {each.name}: {each.machine.text!r}" for each in self.people)
                error.add_note("\n".join([self.kind, *self.story, *files]))
                raise
            self.tally["crashes"] += self.world.crashes

    def wait(self, seconds):
        self.story[-1] += f" +{seconds}"
        self.world.pass_time(seconds)
        for person in self.people:
            if (mirror := person.machine.mirror) and not mirror.is_behind:
                for each in person.tidied:
                    each.tidied.add(person.name)
                person.unseen, person.removed, person.tidied = [], [], []
                person.is_rebuilding = False
        if all(each.machine.is_in_step for each in self.people):
            for person in self.people:
                person.heard = set(self.messages) - person.missed

    def check(self):
        self.story.append("all recover")
        for person in self.people:
            self.recover(person)
        self.wait(20)
        views = [[(each.author, each.raw) for each in self.world.messages()]]
        self.oracle.check_view(RELAY, views[0])
        for person in self.people:
            self.read(person)
            views.append(found := [(each.author, each.raw) for each in person.machine.messages()])
            self.oracle.check_view(person.name, found)
            self.oracle.check_reader(person.name, found, person.given, person.was_rewritten)
        self.oracle.check_agreement(views)

    # Writing

    def words(self):
        return " ".join([f"m{len(self.messages)}", *self.random.sample(_WORDS, 7)])

    def compose(self, person, seen, is_bare=False, form=None):
        """`seen` is the text that the writer has before it."""
        self.minute += self.random.random() < 0.7
        form = form or self.random.choice(["done\n", "{words}\n"] if is_bare else self.forms)
        clock = "{}:{:02}".format(*divmod(self.minute, 60))
        text = form.format(name=person.name, clock=clock, words=self.words(), number=self.minute)
        has_header = not is_bare and self.kind != "unknown"
        author = person.name if has_header or not person.machine.is_host else None
        message = Message(text, person.name, has_header, {author}, self.messages_in(seen))
        self.messages.append(message)
        person.unseen.append(message)
        self.story[-1] += f" {message.tag or said(text)}"
        self.may_be_taken_for(person, message, person.removed)
        if not message.tag and person.is_copied and not (has_header and person.machine.is_in_step):
            # A program may have brought it, and then it is one of its twins.
            message.may_lack |= VIEWS
        return message

    def messages_in(self, text):
        tags = set(map(tag_in, said(text)))
        return [each for each in self.messages if each.tag and each.tag in tags]

    def post(self, person):
        seen, written = person.machine.text, []
        is_edit_open = any(each.versions and not each.has_header for each in person.unseen)
        for _ in range(self.random.choice([1, 1, 1, 2, 3])):
            message = self.compose(person, seen + "".join(each.text for each in written))
            message.written_with = written[-1] if written else None
            if is_edit_open and not message.has_header:
                # Found together with an edit above it, it may be part of that edit.
                message.displaced |= VIEWS
            message.write = written[0].write if written else message.write
            written.append(message)
        person.machine.append("".join(each.text for each in written))
        person.last, person.wrote_at = written[-1], self.world.now

    def post_bare(self, person):
        is_fresh = person.unseen or self.world.now <= person.wrote_at + writes.FRESH
        message = self.compose(person, person.machine.text, is_bare=True)
        if is_fresh and person.last:
            # It may continue the last message written on this machine.
            message.authors |= person.last.authors
            message.continues = [person.last, *person.last.continues]
            message.displaced |= VIEWS
        person.machine.append(message.text)
        person.last, person.wrote_at = message, self.world.now

    def post_in_halves(self, person):
        message = self.compose(person, person.machine.text)
        cut = self.random.randrange(1, len(said(message.text)[0]))
        person.machine.append(message.text[:cut])
        self.world.pass_time(self.random.choice([0, 0.5]))
        person.machine.append(message.text[cut:])
        person.last, person.wrote_at = message, self.world.now

    # Saving

    def load(self, person):
        person.buffer = person.machine.text

    def sections(self, text):
        """Each header with the text under it. A bridge's marker goes with the header below it."""
        heads = {
            said(version)[0]
            for each in self.messages
            if each.has_header or self.kind == "unknown"
            for version in (each.text, *each.versions)
        }
        found, is_marked = [], False
        for line in text.splitlines(keepends=True):
            is_marker = "⟨" in line
            if not found or ((line.strip() in heads or is_marker) and not is_marked):
                found.append("")
            found[-1] += line
            is_marked = is_marker or (is_marked and not line.strip())
        return found

    def opened(self, person):
        """The sections in the person's editor, which may have loaded them a while ago."""
        return self.sections(person.machine.text if person.buffer is None else person.buffer)

    def twins_in(self, text):
        """Every message that some part of the text could be."""
        lines = "\n".join(["", *said(text), ""])
        repeated = (each for each in self.messages if not each.tag)
        return self.messages_in(text) + [
            each for each in repeated if "\n".join(["", *said(each.text), ""]) in lines
        ]

    def save(self, person, sections):
        """Returns the messages that were appended since the editor loaded the file."""
        machine = person.machine
        stale = "" if person.buffer is None else machine.text.removeprefix(person.buffer)
        lost = self.twins_in(stale)
        for each in lost:
            each.overwritten.add(person.name)
            each.displaced.add(person.name)
        self.unread_are_gone(person, lost)
        if lost and sections:
            self.ends_in_doubt(person, sections[-1], [])
        person.tidied = []
        in_place = self.random.random() < 0.5
        self.story[-1] += f" in place: {in_place}, over {[m.tag or said(m.text) for m in lost]}"
        machine.save("".join(sections), in_place)
        self.tally["stale saves"] += bool(lost)
        person.buffer, person.was_rewritten = None, True
        return lost

    def ends_in_doubt(self, person, ending, removed):
        """An ending of common words may have been typed anew into a stale copy of the file."""
        if not tag_in(ending):
            for each in self.twins_in(ending):
                each.may_double.append(each.text)
                self.may_be_taken_for_own(person, each)
                if not each.has_header and self.kind != "unknown":
                    # Typed anew, it would be the end of the message that was typed above it.
                    each.authors.add(person.name)
            for each in removed:
                each.displaced.add(person.name)

    def unread_are_gone(self, person, removed):
        """No program can know of text that was removed before any bridge had read it."""
        person.removed += removed
        for each in set(removed) & set(person.unseen):
            each.may_lack |= VIEWS
            each.may_double += each.versions

    def save_unchanged(self, person):
        self.save(person, self.opened(person))

    def insert(self, person):
        sections = self.opened(person)
        at = self.random.choice([0, len(sections), self.random.randint(0, len(sections))])
        message = self.compose(person, "".join(sections[:at]))
        message.displaced.add(person.name)
        self.story[-1] += f" at {at} of {len(sections)}"
        person.unseen.remove(message)
        lost = self.save(person, [*sections[:at], message.text, *sections[at:]])
        for earlier in person.unseen:
            # Found in one look, they cross in the file's order.
            earlier.displaced |= VIEWS
        person.unseen.append(message)
        person.last, person.wrote_at = message, self.world.now
        self.may_be_taken_for(person, message, [each for each in lost if each is not message])
        if not message.tag and person.is_copied:
            message.may_lack |= VIEWS

    def may_be_taken_for(self, person, new, removed):
        """The same bytes come of moving a twin, or of rewriting a message with the same header."""
        for each in removed:
            if _header(each) == _header(new):
                (each if new.tag else new).may_lack |= VIEWS
                new.displaced |= VIEWS
                # What stood above it would then have been tidied away.
                for other in removed:
                    other.may_lack.add(person.name)
                    other.may_double += other.versions

    def edit(self, person):
        sections = self.opened(person)
        own = [m for m in self.messages_in("".join(sections)) if m.machine == person.name]
        own = [m for m in own if any(m.text in each for each in sections)]
        if own:
            message = self.random.choice(own)
            old, tag, is_unread = message.text, message.tag, message in person.unseen
            self.story[-1] += f" {tag}"
            word = old.partition(tag)[2].split()[0]
            new = old.replace(f"{tag} {word}", f"{tag} v{len(message.versions)}")
            self.save(person, [each.replace(old, new) for each in sections])
            message.text = new
            message.versions.append(old)
            for each in (message, *message.continues):
                each.displaced |= VIEWS
            if (is_unread and message.is_copied) or person.is_rebuilding:
                # Its own bridge does not know that this file had the old text, which the room has.
                message.may_double.append(old)
            # Its new version reaches every file, with all that is part of it.
            mates = [m for m in self.messages if m.write is message.write and not m.has_header]
            for whole in (message, *message.continues, *mates):
                whole.tidied.clear()
                for each in self.people:
                    each.tidied = [other for other in each.tidied if other is not whole]
            for each in self.people:
                each.heard.discard(message)
            person.unseen.append(message)
            if not message.has_header:
                # Without a header nothing says where it ends, or what it replaces elsewhere.
                message.may_double.append(old)
                for each in self.messages:
                    if each.write is message.write:
                        each.may_double.append(each.text)
                        each.displaced |= VIEWS

    def trim(self, person):
        sections = self.opened(person)
        if len(sections) > 1:
            stop = self.random.randrange(1, len(sections))
            start = self.random.choice([0, self.random.randrange(stop)])
            self.story[-1] += f" {start}:{stop} of {len(sections)}"
            removed = self.twins_in("".join(sections[start:stop]))
            kept = sections[:start] + sections[stop:]
            for each in removed:
                each.may_lack.add(person.name)
                # An earlier version that stays in the file is then the only one there.
                each.may_double += each.versions
            self.unread_are_gone(person, removed)
            self.ends_in_doubt(person, "".join(sections[stop:]), removed)
            below = set(self.messages_in("".join(sections[stop:]))) - set(person.unseen)
            is_top = not any(each.has_header for each in self.twins_in("".join(sections[:start])))
            around, unread = [*removed, *below], list(person.unseen)
            if not person.machine.mirror:
                # It may have died before it could note that it had appended them.
                unread += [each for each in removed if each not in person.heard]
            self.save(person, kept)
            for each in set(person.unseen) - set(removed):
                self.may_be_taken_for(person, each, removed)
            if person.is_rebuilding or (person.machine.path.parent / ".stfolder").exists():
                # Nothing tells a trim from lines that a sync tool lost, or that never came.
                for each in removed:
                    each.displaced.add(person.name)
            elif not below or (is_top and any(person.name in m.displaced for m in around)):
                # The bridge saw nothing below them, or they were the newest: as in a stale save.
                for each in removed:
                    each.displaced.add(person.name)
            else:
                # The bridge may find an unread one in the replaced file, as after a stale save.
                person.tidied = [m for m in removed if not m.versions and m not in unread]
                for each in set(removed) & set(unread):
                    each.displaced.add(person.name)

    def sync_tool_swaps(self, person):
        source = self.random.choice([each for each in self.people if each is not person])
        self.story[-1] += f" from {source.name}"
        machine, text = person.machine, source.machine.text
        (machine.path.parent / ".stfolder").mkdir(exist_ok=True)
        for each in self.messages:
            each.displaced.add(person.name)
            each.tidied.discard(person.name)
        person.tidied = []
        for each in set(self.twins_in(machine.text)):
            each.overwritten.add(person.name)
        for each in self.twins_in(text):
            each.is_copied = True
            if not self.has_heard(person, each):
                # It has overtaken the relay, and a reply to it may do so too.
                each.displaced |= VIEWS
                self.may_be_taken_for_own(person, each)
                self.may_be_taken_for_part(person, each, text)
                # An edit of text with no header is a new version of the whole write.
                for mate in self.messages if each.versions else ():
                    if mate.write is each.write and mate is not each:
                        self.may_be_taken_for_own(person, mate)
        if not machine.mirror or person.is_rebuilding:
            self.unread_are_gone(person, person.unseen)
        self.copy_meets_unsent(person)
        machine.save(text)
        person.buffer = None

    def has_heard(self, person, message):
        """Whether the person's bridge has surely had that text, from the file or the relay."""
        return message in person.heard and message not in person.unseen

    def may_be_taken_for_own(self, person, message):
        """Text with no header that turns up in a file may have been typed there."""
        if not message.has_header and message.machine != person.name:
            message.may_double.append(message.text)
            message.authors.add(None if person.machine.is_host else person.name)

    def may_be_taken_for_part(self, person, message, text):
        """Nothing in a copy shows that it was written apart from another new message above it."""
        if not message.has_header and person.machine.is_host:
            above = text.partition(message.text)[0]
            message.authors.update(re.findall(r"(bob|cy)\] ⟨", above)[-1:])
            for section in self.sections(text):
                mates = self.twins_in(section)
                for each in mates if message in mates else ():
                    if each.has_header and not self.has_heard(person, each):
                        message.authors |= each.authors

    def copy_meets_unsent(self, person):
        """In a copied file, nothing tells which version is the later, or one twin from another."""
        person.is_copied = person.was_rewritten = True
        for each in self.messages:
            if not self.has_heard(person, each):
                each.may_double += [*each.versions, each.text] if each.versions else []
                if not each.tag:
                    each.may_lack |= VIEWS

    # Faults

    def partition(self, person):
        person.machine.is_cut_off = True
        person.machine.disconnect()

    def post_and_hang_up(self, person):
        """Before the relay has the lines, or before its answer has come."""
        self.post(person)
        person.machine.step()
        for _ in range(self.random.randrange(2)):
            person.machine.carry()
        person.machine.disconnect()
        person.machine.connect()

    def slow_down(self, person):
        person.machine.is_slow = True

    def carry_twice(self, person):
        for _ in range(self.random.randint(1, 3)):
            person.machine.step()
            person.machine.carry(twice=True)

    def crash(self, person):
        person.machine.fuse = self.random.randrange(14)
        self.story[-1] += f" in {person.machine.fuse}"

    def recover(self, person):
        person.machine.recover()

    def lose_ledger(self, person):
        person.machine.kill()
        ledgers.discard(person.machine.ledger_path)
        in_file = self.twins_in(person.machine.text)
        on_relay = "\n".join(each.raw for each in self.world.messages())
        for each in self.messages:
            if person.name in each.may_lack:
                # Only the ledger knew that it was tidied away.
                each.tidied.discard(person.name)
                each.displaced.add(person.name)
            if each not in self.messages_in(on_relay):
                self.may_be_taken_for_own(person, each)
            if each.machine == person.name and each not in self.messages_in(on_relay):
                person.unseen.append(each)
                if each not in in_file:
                    # Only the ledger had it.
                    each.may_lack |= VIEWS
        person.machine.start()
        self.copy_meets_unsent(person)
        person.is_rebuilding, person.tidied = True, []

    def wipe_relay(self, _):
        self.world.wipe_relay()
        for each in self.messages:
            each.displaced |= VIEWS
            for person in self.people:
                if each.versions and each not in person.heard:
                    person.missed.add(each)
                if person.is_rebuilding:
                    self.may_be_taken_for_own(person, each)

    def read(self, person):
        def deliver(batch):
            person.given.update(said("\n".join(line.text for _, line in batch.shown)))
            return bool(batch.shown)

        while person.inbox.take(deliver):
            pass


def _header(message):
    first = said(message.text)[0]
    return first.partition("]")[0]


def _failure(seed, events):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TAILROOM_HOME"] = os.path.join(folder, "home")
        history = History(folder, seed, Counter())
        history.script = events
        try:
            history.run()
        except Exception as error:  # noqa: BLE001 - any failure is a finding
            return error
    return None


def _shortest_failure(seed):
    events = script(seed)
    if error := _failure(seed, events):
        for size in (8, 3, 1, 1):
            for at in reversed(range(0, len(events), size)):
                fewer = events[:at] + events[at + size :]
                if (found := _failure(seed, fewer)) and found.args[:1] == error.args[:1]:
                    events, error = fewer, found
    return error


if __name__ == "__main__":
    logging.disable()
    for each in sys.argv[1:]:
        if failure := _shortest_failure(int(each)):
            print(f"=== {each} {failure!r}", *failure.__notes__, flush=True)
