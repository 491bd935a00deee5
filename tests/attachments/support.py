"""Files to attach, and getting them."""

import random
from pathlib import Path

from tailroom.chat import attachments

LARGE = attachments.SMALL + 300_001


def made(home, name, size=2000, seed=0):
    path = home.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(random.Random(f"{name} {seed}").randbytes(size))
    return path


def attach(home, file, *paths, name=None, text="look", **options):
    flags = [part for path in paths for part in ("--attach", path)]
    return home.json("say", file, text, *flags, *(["--as", name] if name else []), **options)


def last_id(home, file, **options):
    return home.json("read", file, "-n", 1, **options)["messages"][-1]["id"]


def got(home, file, message_id=None, *args, **options):
    """The bytes of a message's files, by default the last message's."""
    answer = home.json("get", file, message_id or last_id(home, file, **options), *args, **options)
    return contents(answer["files"])


def contents(paths):
    return [Path(each).read_bytes() for each in paths]


def copies(folder, data):
    """The files under a folder that hold some of the bytes."""
    found = (each for each in Path(folder).rglob("*") if each.is_file())
    return [each for each in found if data[:64] in _bytes(each)]


def _bytes(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
