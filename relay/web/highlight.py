"""Code as pieces, each with the kind of token that it is."""

import functools
import time
from itertools import groupby
from operator import itemgetter

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

# As in the terminal, a line at a time and only short ones, since lexers are not linear.
_MAX_LINE = 300
# The first that fits decides.
_KINDS = {
    token.Comment: "comment",
    token.Keyword: "keyword",
    token.Operator.Word: "keyword",
    token.String: "string",
    token.Number: "number",
    token.Name.Function: "name",
    token.Name.Class: "name",
    token.Name.Builtin: "name",
    token.Name.Decorator: "name",
    token.Name.Tag: "name",
    token.Generic.Subheading: "name",
    token.Generic.Inserted: "string",
    token.Generic.Deleted: "deleted",
}


def pieces(code: str, language: str, give_up: float) -> list[object]:
    """Strings and `["token", kind, text]`. Past the thread's time `give_up`, the rest is plain."""
    lexer = _lexer(language.lower()) if language and time.thread_time() < give_up else None
    if not lexer:
        return [code]
    found: list[tuple[str, str]] = []
    for line in code.splitlines(keepends=True):
        found += _tokens(lexer, line) if time.thread_time() < give_up else [("", line)]
    joined = (
        (kind, "".join(text for _, text in run)) for kind, run in groupby(found, itemgetter(0))
    )
    return [["token", kind, text] if kind else text for kind, text in joined]


def _tokens(lexer: Lexer, line: str) -> list[tuple[str, str]]:
    lexed = lexer.get_tokens_unprocessed(line) if len(line) <= _MAX_LINE else ()
    found = [(_kind(each), text) for _, each, text in lexed]
    return found if "".join(text for _, text in found) == line else [("", line)]


@functools.cache
def _kind(given: token._TokenType) -> str:
    return next((name for kind, name in _KINDS.items() if token.is_token_subtype(given, kind)), "")


@functools.lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
