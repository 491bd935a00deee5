"""Finding what is wrong with a home and its rooms."""

from typing import NamedTuple


class Finding(NamedTuple):
    check: str
    ok: bool
    finding: str
    remedy: str = ""
