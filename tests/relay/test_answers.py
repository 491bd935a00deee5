"""What a job's client makes of an answer that is not as a relay gives it."""

import pytest

from tailroom.errors import TailroomError
from tailroom.join.api.relay_answers import ClaimsJson, PageJson

MESSAGE = {"id": 1, "author": None, "raw": "hi", "new": "kept"}
PAGE = {"messages": [MESSAGE], "has_more": False, "next_after": 1}


def test_unknown_fields_are_kept_and_optional_ones_may_be_missing():
    [message] = (page := PageJson(PAGE)).messages
    assert (page.ended, message.author, message.json) == (False, None, MESSAGE)
    claim = {"path": "a", "holder": "ann", "seconds_left": 0}
    assert ClaimsJson({"claims": [claim]}).claims[0].seconds_left == 0


@pytest.mark.parametrize(
    ("answer", "field"),
    [
        ({"has_more": False, "next_after": 1}, "messages"),
        (PAGE | {"messages": ["hi"]}, "messages"),
        (PAGE | {"next_after": "1"}, "next_after"),
        (PAGE | {"messages": [MESSAGE | {"author": 7}]}, "author"),
        (PAGE | {"messages": [MESSAGE | {"delivery": {"ann": 1}}]}, "delivery"),
    ],
)
def test_a_field_that_is_missing_or_of_another_type_is_named(answer, field):
    with pytest.raises(TailroomError, match=f"no valid '{field}'"):
        PageJson(answer)
