"""Printing for people and for programs."""

from __future__ import annotations

import os
import sys

from tailroom.chat.printable import printable, to_json
from tailroom.errors import explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Sequence


def report(args: Namespace, result: object, text: str) -> None:
    if args.json:
        # JSON is UTF-8 in any locale.
        sys.stdout.flush()
        sys.stdout.buffer.write(to_json(result).encode(errors="replace") + b"\n")
    elif text:
        print(printable(text))


def warn(*texts: str) -> None:
    for text in texts:
        print(f"tailroom: warning: {printable(text)}", file=sys.stderr)


def fail(error: Exception) -> None:
    from tailroom.state import sandbox

    print(f"tailroom: {printable(explain(error))}{sandbox.hint(error)}", file=sys.stderr)


def warn_of_old_copies(file: str) -> None:
    from tailroom.state import pending_deletes

    warn(*map(pending_deletes.describe, pending_deletes.of_file(file)))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def wants_colour() -> bool:
    forced = bool(os.environ.get("FORCE_COLOR"))
    return forced or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
