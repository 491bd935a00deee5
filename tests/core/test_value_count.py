"""The bound on a frame's values counts what msgspec would build."""

from unittest import mock

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tailroom.protocol import value_count

LONG = [b"\x90" * 300, "\x80" * 40, "é" * 200, "é" * 40_000, b"\x90" * 70_000, [0] * 20]
EXTENSIONS = [msgspec.msgpack.Ext(1, b"\x90" * size) for size in (1, 2, 3, 4, 8, 16, 300)]
LEAVES = st.none() | st.floats() | st.integers(-(2**63), 2**64 - 1) | st.text() | st.binary()
VALUES = st.recursive(
    LEAVES | st.sampled_from(LONG + EXTENSIONS),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


def count(value):
    if isinstance(value, dict):
        return count([*value, *value.values()])
    return 1 + sum(map(count, value)) if isinstance(value, list) else 1


@given(VALUES)
def test_each_value_counts_once(value):
    data = msgspec.msgpack.encode([value, None])
    for limit, is_over in ((count(value) + 1, True), (count(value) + 2, False)):
        with mock.patch.object(value_count, "MAX_VALUES", limit):
            assert value_count.is_over(data) == is_over
