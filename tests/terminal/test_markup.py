"""How a line of text is styled in the terminal."""

import pytest

from tailroom.join.tui import markup


def shown(line):
    return "".join(part.plain for part in markup.prose(line, "me"))


@pytest.mark.parametrize(
    "line",
    [
        "2*3*4 and a**b**c",
        "src/*.py and lib/*.js, *.md and *.txt, **/*.ts **/*.js",
        r"src/__init__.py and C:\temp\_new\*.txt",
        "http://a.test/*b*/_c_?d and <http://a.test> *",
        "- old",
        "+ new",
        "# of runs",
        ">= 3 replicas",
        ">>> print(1)",
    ],
)
def test_what_only_looks_like_markup_stays_as_typed(line):
    assert shown(line) == line


def test_marks_around_words_are_styles_and_a_link_hides_nothing():
    assert shown('> **a** _b_ `c` [d](http://a.test "e")') == "▎a b c d (http://a.test e)"
