"""How chat text is parsed for the page."""

import pytest

from tailroom.relay.web import markup


def body(text):
    return markup.render([text])[0]


def link(url):
    return ["a", url, url]


@pytest.mark.parametrize(
    "text",
    [
        "src/__init__.py and __all__",
        "2*3*4 = 2**3**1 * 3",
        "src/*.py and lib/*.js, or **/*.ts and docs/**",
        "*.py or build*",
        r"C:\temp\_new\*.txt and \\server\share, ^\d+\.\*$",
        "a_b_c and dir/_x_/y",
        "&amp; &#x202e; ~/a ~/b",
        ">>> print(1)",
        ">= 3",
        "[note]: mailto:a",
        "a@b.org example.com/@ann",
        "https:// alone",
    ],
)
def test_what_only_looks_like_markup_stays_as_typed(text):
    assert body(text) == [["p", "", text]]


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("one\ntwo", ["one", "\n", "two"]),
        (
            "**a**: (*b*), _c_.",
            [["strong", "", "a"], ": (", ["em", "", "b"], "), ", ["em", "", "c"], "."],
        ),
        ("~~a~~ 这是**重点**了", [["s", "", "a"], " 这是", ["strong", "", "重点"], "了"]),
        ("@ann/@sam", [["mention", "ann", "@ann"], "/", ["mention", "sam", "@sam"]]),
        ("[[sub:a_b]]", [["wikilink", "sub:a_b", "[[sub:a_b]]"]]),
        ("(http://a.test/b).", ["(", link("http://a.test/b"), ")."]),
        ("http://a.test/__b__/_c_?d=*e*&f", [link("http://a.test/__b__/_c_?d=*e*&f")]),
        ("(see http://a.test/b_(c))", ["(see ", link("http://a.test/b_(c)"), ")"]),
        ("**http://a.test/é**", [["strong", "", link("http://a.test/é")]]),
        ("[http://a.test](http://b.test)", [["a", "http://b.test", "http://a.test"]]),
    ],
)
def test_a_paragraph(text, inside):
    assert body(text) == [["p", "", *inside]]


def test_items_and_headings_keep_their_marks():
    assert body("404. That is it") == [["ol", "404", ["li", "404.", "That is it"]]]
    assert body("- old\n+ new") == [["ul", "", ["li", "-", "old"]], ["ul", "", ["li", "+", "new"]]]
    assert body("# of runs") == [["h1", "#", "of runs"]]


def test_code_is_highlighted_if_its_language_is_known():
    coloured = [["token", "keyword", "if"], " x: ", ["token", "comment", "# @ann <b>"]]
    assert body("```py\nif x: # @ann <b>\n```") == [["pre", "py", *coloured]]
    assert body("```diff\n-a\n+b\n```")[0][2] == ["token", "deleted", "-a"]
    assert body("```nonsense\nif x\n```") == [["pre", "nonsense", "if x"]]


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 2000 + "\n" + "|-" * 2000 + "\na" * 2000,
        "|a|\n|-|\n|b|dropped|",
        '[a](http://a.test "dropped")',
    ],
    ids=["a table that swells", "an extra cell", "a title"],
)
def test_text_that_markdown_would_spoil_is_shown_plainly(text):
    assert body(text) == [["p", "", text]]
