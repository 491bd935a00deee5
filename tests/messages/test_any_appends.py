"""However messages are shaped, cut into appends and interleaved, every view tells them alike."""

import random
import re
from collections import Counter
from itertools import pairwise

import pytest

from tailroom.chat.interest import Interest
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.inbox import Inbox
from tests.healing.world import World
from tests.messages import shapes

DIALECTS = {
    "flat": "[10:1N NAME] TEXT",
    "round": "## Round N — NAME → all",
    "comment": "**💬 NAME [10:1N]:** TEXT",
    "stitchpad": "## @NAME · 10:1N",
    "initials": "[NAME] TEXT",
}
# The host's name and the guest's. Only a person writes comments, and initials are short.
WRITERS = {"comment": ("Human", "bob"), "initials": ("A", "Bo")}
BODIES = [
    [],
    ["the tests pass now"],
    ["Done:", "- the parser", "- 请 检查 🙂"],
    ["one paragraph", "", "and another"],
    ["```", "make test", "", "make lint", "```"],
    ["it said:", "```", "[09:00 human] quoted", "```", "which is odd"],
]


def written(rng, shape, name, number):
    """A message as it stands in the file."""
    title, body = f"message {number}", rng.choice(BODIES)
    header = shapes.entry(shape, name, 5, title)
    if "TEXT" in shape:
        lines = [header, *body]
    else:
        lines = [header, "", title, *body, "", *["---"] * shape.startswith("## Round N")]
    return "\n".join([*lines, ""]).encode()


def pieces(rng, data, has_time):
    """Cut anywhere: between lines, inside one, and inside a character.

    Only its time tells a quoted header from a message that interrupts the fence. So where headers
    have none, a quote is written with the end of its fence.
    """
    ends = [at + 1 for at, byte in enumerate(data) if byte == 10]
    cuts = {rng.choice([*ends, *rng.sample(range(len(data)), 5)]) for _ in range(rng.randrange(4))}
    if not has_time and (quote := re.search(rb"quoted\n```\n", data)):
        cuts -= {*range(quote.start(), quote.end())}
    return [data[start:stop] for start, stop in pairwise(sorted({0, *cuts, len(data)}))]


def told(author, text):
    return author, tuple(line for line in text.split("\n") if line.strip("-"))


def given_by_corrwait(inbox):
    """Each delivery of `corrwait --messages`. Parts of one message share its place."""
    found = []

    def deliver(batch):
        found.extend((m.lines[0].message, m.author, m.text) for m in batch.messages())
        return bool(batch.wakes)

    while inbox.take(deliver):
        pass
    return found


def joined(deliveries):
    whole = {}
    for place, author, text in deliveries:
        whole.setdefault((place, author), []).append(text)
    return [told(author, "\n".join(texts)) for (_, author), texts in whole.items()]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [*DIALECTS.values(), *shapes.SHAPES])
def test_every_view_gives_the_same_messages_and_authors(tmp_path, shape, seed):
    rng = random.Random(f"{shape} {seed}")
    dialect = next((name for name, form in DIALECTS.items() if form == shape), "")
    names = WRITERS.get(dialect, ("ann", "bob"))
    forms = [shape, DIALECTS["flat"] if dialect == "comment" else shape]
    texts = [[written(rng, forms[at], names[at], 2 * n + at) for n in range(5)] for at in (0, 1)]
    with World(tmp_path, ("ann", names[1]), shapes.SHAPES.get(shape, "")) as world:
        inboxes = [Inbox(str(each.path), Interest("reader")) for each in world.machines]
        for inbox in inboxes:
            inbox.begin()
        queues = [[p for text in own for p in pieces(rng, text, ":1N" in shape)] for own in texts]
        given, waited = [[], []], [0, 0]
        while any(queues):
            # Nobody stops in the middle of a message for as long as `writes.FRESH`.
            late = [at for at in (0, 1) if queues[at] and waited[at] > 1]
            at = rng.choice(late or [at for at in (0, 1) if queues[at]])
            world.machines[at].append(queues[at].pop(0))
            world.pass_time(pause := rng.choice([0, 0, 0.01, 0.3]))
            waited = [0 if each == at else waited[each] + pause for each in (0, 1)]
            given[at] += given_by_corrwait(inboxes[at]) if rng.random() < 0.3 else []
        world.pass_time(10)

        views, woken = {"the API": world.messages()}, {}
        for machine, inbox, earlier in zip(world.machines, inboxes, given, strict=True):
            with ChatFile(str(machine.path)) as chat:
                views[machine.name] = chat.last_messages(100)
            woken[machine.name] = joined(earlier + given_by_corrwait(inbox))

    served = views["the API"]
    for view, found in views.items():
        for name, own in zip(names, texts, strict=True):
            held = [told(each.author, each.raw) for each in found if each.author == name]
            assert held == [told(name, text.decode()) for text in own], view
        assert Counter((m.author, m.text) for m in found) == Counter(
            (m.author, m.text) for m in served
        ), view
    for machine, found in woken.items():
        assert found == [told(each.author, each.text) for each in views[machine]], machine
