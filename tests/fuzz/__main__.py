"""Coverage-guided fuzzing: `pip install atheris`, then `python -m tests.fuzz TARGET SECONDS`."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tailroom"]):
    from tests.fuzz import pieces, properties

_SEPARATOR = b"\xff"


def composed(data):
    for dialect in properties.ROOMS:
        properties.composed(data.decode(errors="replace"), dialect)


def placed(data):
    properties.placed([text + b"\n" for text in data.split(_SEPARATOR)[:6]])


CHAT = [f"{header}\n{mark}\n".encode() for header in pieces.HEADERS for mark in pieces.MARKS]
MIXED = [
    _SEPARATOR.join([text, room[:-1], text]) for text in CHAT for room in properties.ROOMS.values()
]
TARGETS = {
    "chat": (properties.chat, CHAT),
    "compose": (composed, CHAT),
    "authorship": (placed, MIXED),
    "words": (properties.packed_word, pieces.WORDS),
    "frames": (properties.frame, pieces.FRAMES),
    "spool": (properties.spooled, pieces.RECORDS),
    "packets": (properties.packets, pieces.PACKETS),
}

check, seeds = TARGETS[sys.argv[1]]
corpus = tempfile.mkdtemp(prefix="tailroom-fuzz-")
for number, seed in enumerate(seeds):
    Path(corpus, str(number)).write_bytes(seed)
limits = ["-rss_limit_mb=512", "-timeout=5", f"-max_total_time={sys.argv[2]}"]
atheris.Setup([sys.argv[0], corpus, f"-artifact_prefix={corpus}/", *limits], check)
atheris.Fuzz()
