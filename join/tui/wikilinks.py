"""What a `[[wikilink]]` points to here. Peers write links, so they reach only the roots."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.subrooms import manage

LINK = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
PREVIEW_LINES = 20
_MAX_READ = 4 << 20


@dataclass
class NoteExcerpt:
    path: str
    lines: list[str]
    is_cut: bool


def preview(chat: str, link: str) -> NoteExcerpt:
    """The first lines of what `link` names, with or without its brackets."""
    target = bare(link)
    if not target.isprintable() or not 0 < len(target) <= 200:
        raise TailroomError("name a link, such as notes#plan or sub:topic", "bad_link")
    if target.startswith("task:"):
        path, entry = _task(chat, target.removeprefix("task:"))
        lines = json.dumps(entry, indent=2, ensure_ascii=False).split("\n")
    else:
        name, _, section = target.partition("#")
        path = _file(chat, name.strip())
        lines = _read(path).splitlines()
        if section:
            lines = _section(path, lines, section)
    return NoteExcerpt(str(path), lines[:PREVIEW_LINES], len(lines) > PREVIEW_LINES)


def bare(link: str) -> str:
    """Without brackets, and without the `|label` that some editors add."""
    return link.strip().removeprefix("[[").removesuffix("]]").partition("|")[0].strip()


def roots(chat: str) -> list[Path]:
    extra = filter(None, os.environ.get("TAILROOM_ROOTS", "").split(os.pathsep))
    return [Path(chat).parent, *(Path(each).expanduser().resolve() for each in extra)]


def _file(chat: str, name: str) -> Path:
    kind, _, rest = name.partition(":")
    if kind == "sub":
        wanted = Path(manage.find(chat, rest)["file"]).name
        return _within([Path(chat).parent], wanted, Path(chat).suffix)
    if kind == "mem":
        claude = Path.home() / ".claude"
        folders = [claude / "memory", *sorted(claude.glob("projects/*/memory"))]
        return _within([each.resolve() for each in folders], f"{rest.removesuffix('.md')}.md")
    return _within(roots(chat), f"{name.removesuffix('.md')}.md")


def _within(folders: list[Path], name: str, suffix: str = ".md") -> Path:
    for folder in folders:
        # Judged after symbolic links are followed, since a shared folder can carry those.
        path = Path(os.path.realpath(folder / name))
        if path.is_relative_to(folder) and path.suffix == suffix and os.path.isfile(path):
            return path
    raise TailroomError(
        f"there is no {name} within {', '.join(map(str, folders))}; a link reaches no further",
        "unknown_link",
    )


def _read(path: Path) -> str:
    with ChatFile(str(path)) as file:
        return grammar.decode(file.read(0, _MAX_READ).removeprefix(grammar.BOM))


def _section(path: Path, lines: list[str], section: str) -> list[str]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse("\n".join(lines))
    headings = [
        (token.map[0], token.tag, _slug(tokens[at + 1].content))
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    for at, (start, level, slug) in enumerate(headings):
        if slug == _slug(section):
            ends = (row for row, other, _ in headings[at + 1 :] if other <= level)
            return lines[start : next(ends, None)]
    raise TailroomError(f"{path} has no heading {section!r}", "unknown_link")


def _slug(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def _task(chat: str, wanted: str) -> tuple[Path, Any]:
    """From the nearest STATE.json in or above each root."""
    for root in roots(chat):
        candidates = (folder / "STATE.json" for folder in (root, *root.parents))
        path = next((each for each in candidates if each.is_file() and not each.is_symlink()), None)
        if path is None:
            continue
        try:
            for entry in _entries(json.loads(_read(path)), wanted):
                return path, entry
        except (ValueError, RecursionError) as error:
            raise TailroomError(f"{path} is not valid JSON ({error})", "bad_link") from None
    raise TailroomError(f"no STATE.json in or above the roots has a task {wanted}", "unknown_link")


def _entries(value: Any, wanted: str) -> Iterator[Any]:
    if isinstance(value, dict):
        if "id" in value and str(value["id"]) == wanted:
            yield value
        if wanted in value:
            yield value[wanted]
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from _entries(child, wanted)
