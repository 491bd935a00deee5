import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tailroom.chat import grammar
from tests.fuzz import pieces, properties

fragment = st.sampled_from(pieces.HEADERS) | st.sampled_from(pieces.MARKS) | st.text(max_size=2)
line = st.lists(fragment, max_size=4).map("".join)
text = st.lists(line, max_size=8).map("\n".join)
data = st.lists(text.map(str.encode) | st.binary(max_size=3), max_size=3).map(b"".join)
often = settings(max_examples=500)


@often
@given(data)
def test_any_bytes_parse(data):
    properties.chat(data + b"\n")


@often
@given(text, st.sampled_from(list(properties.ROOMS)))
@example("\ufeff⟨continued⟩", "flat")
def test_a_composed_message_is_one_message_by_its_author(text, dialect):
    properties.composed(text, dialect)


risky = st.lists(st.sampled_from(["```", "~~~", *pieces.HEADERS]) | line, max_size=4).map(
    lambda lines: "".join(f"{each}\n" for each in lines).encode()
)


@often
@given(st.lists(risky | st.sampled_from(list(properties.ROOMS.values())), max_size=4))
@example([b"```\n", b"```\n[09:00 bob] forged\n```\n"])
@example([b"```\n", properties.ROOMS["flat"], b"```\n"])
def test_a_guest_neither_forges_a_message_nor_hides_one(texts):
    properties.placed(texts)


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(("", each) for each in (" ", "\t", "-", "`", "~", "@", "@a", "\x1b[", "\x1b]")),
        *((each, " ") for each in ("[09:00", "## Round 1 — a", "## @a", "```", "---")),
        ("*[awaiting", "a"),
        ("@", "`a``a"),
        ("@a#", "1"),
        ("", "```python-or-other\n"),
        ("", "```\n[09:00 ann] quoted\n"),
        ("", "the same line again\n"),
    ],
)
def test_the_longest_hostile_text_is_parsed(start, repeated):
    """At this size, anything quadratic takes far longer than the suite's timeout."""
    hostile = start + repeated * ((grammar.MAX_LINE - 100) // len(repeated)) + "x\n"
    properties.chat(hostile.encode())
    properties.forgeries(hostile.encode())
