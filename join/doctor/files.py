"""A chat file, its sidecars, and the folder and file system that hold them."""

import os
import time
from collections.abc import Iterator

import psutil

from tailroom.errors import TailroomError, explain
from tailroom.files import access_list, identity, sync_tools
from tailroom.files.chatfile import ChatFile
from tailroom.join.doctor import Finding, encoding
from tailroom.join.moderated import preamble
from tailroom.platform import disk, file_watch, mounts, quoting
from tailroom.platform.quoting import quote
from tailroom.state import home, reconcile_note, sandbox
from tailroom.state.reconcile_note import Guess
from tailroom.state.room_record import Record

_LOW_SPACE = 16 << 20
_RECENT = 200
# So many lines without a header may be a title and a few words, in a room that is still new.
_INTRODUCTION = 8
_GUESSES = {
    Guess.RESTORED: "lacked the newest messages, which are appended again, so a short one may be "
    "there twice; to be rid of one, use `tailroom forget`",
    Guess.REPLACED: "changed the newest message, which was taken as an edit; if it was another "
    "message, post the first again",
    Guess.TIDIED: "removed lines that the room still has; if they held a secret, use "
    "`tailroom forget`",
    Guess.FORMATTED: "changed only blanks or markup in some lines, which stays in this file; if "
    "that changed their meaning, post them again",
    Guess.COPIED: "brought text with no header, which was taken as written here; if a sync tool "
    "brought it, it may be in the room twice, or under the wrong name",
    Guess.WITHHELD: "was a checkout, and brought text that the room never had, which stays in "
    "this file; to share some of it, post that again",
}


def examine(chat: str, record: Record | None) -> Iterator[Finding]:
    if astray := identity.problem(chat) if record else identity.origin(chat):
        cause, _, remedy = str(astray).rpartition("; ")
        yield Finding("file", False, cause, remedy)
        return
    try:
        with ChatFile(chat) as file:
            yield from encoding.examine(chat, file.pieces(0, file.size))
            yield from _header(file, bool(record and record.is_guest))
    except (TailroomError, OSError) as error:
        if isinstance(error, TailroomError) and error.code == "bad_encoding":
            with open(chat, "rb") as raw:
                yield encoding.refused(chat, raw.read(2))
            return
        remedy = "`tailroom up` restores a missing one" if record else f"`touch {quote(chat)}`"
        yield Finding("file", False, explain(error), remedy)
        return
    if not os.access(chat, os.W_OK) and not sandbox.is_inside():
        yield Finding("file", False, "it cannot be written", f"`chmod u+w {quote(chat)}`")
    for guess, when in reconcile_note.guesses(chat).items():
        moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(when))
        yield Finding("healing", True, f"a save at {moment} {_GUESSES[guess]}")
    yield _access_list(chat, record)
    yield from _watcher(chat)
    yield space("file system", os.path.dirname(chat))
    yield from _sync_tools(chat, record)


def _header(file: ChatFile, is_guest: bool) -> Iterator[Finding]:
    recent = file.last_messages(_RECENT)
    headers = [each.header for each in recent if each.header and each.lines[0].opens]
    if headers:
        own = file.style.grammar.templates
        shapes = {own[h.dialect].text if h.dialect in own else h.dialect for h in headers}
        authors = ", ".join(dict.fromkeys(each.author for each in headers))
        yield Finding("header", True, f"{', '.join(sorted(shapes))}; lately by {authors}")
    elif sum(not line.inert for each in recent for line in each.lines) > _INTRODUCTION and not (
        recent[0].raw.startswith(preamble.TITLE)
    ):
        where, path = (" on the host", "FILE") if is_guest else ("", quote(file.path))
        yield Finding(
            "header",
            False,
            "no header is recognised, so messages have no authors and writers wake themselves",
            f"name it{where}: `tailroom host {path} --header '### {{name}} [{{time}}]'`",
        )


def space(check: str, folder: str) -> Finding:
    free = psutil.disk_usage(folder).free
    finding = f"{folder} is on {mounts.file_system(folder)}, with {free >> 20:,} MiB free"
    if free < _LOW_SPACE:
        remedy = f"free some space (`du -sh {quote(folder)}/*`); rooms resume by themselves"
        return Finding(check, False, f"the disk is full: {finding}", remedy)
    return Finding(check, True, finding)


def _access_list(chat: str, record: Record | None) -> Finding:
    if record and (record.is_guest or record.parent):
        return Finding(
            "access list", True, "the host's holds" if record.is_guest else "the parent's holds"
        )
    names = record.admitted if record else []
    allow = "; ".join(f"tailroom allow {quote(chat)} {name}" for name in names or ["NAME"])
    try:
        listed = access_list.load(chat)
    except (TailroomError, OSError) as error:
        remedy = f"`rm {quote(access_list.list_path(chat))}; {allow}`"
        return Finding("access list", False, explain(error).partition("; mend")[0], remedy)
    if listed:
        return Finding(
            "access list", True, f"{sum(listed.verdicts().values())} allowed, besides the owner"
        )
    if record and record.has_seats_to_give:
        return Finding(
            "access list", False, "it is missing; the last one still holds", f"`{allow}`"
        )
    return Finding("access list", True, "there is none, so any name is admitted")


def _watcher(chat: str) -> Iterator[Finding]:
    if mounts.is_remote(chat):
        yield Finding("watcher", True, "a network mount sends no events; changes are polled for")
        return
    try:
        file_watch.probe(os.path.dirname(chat))
        yield Finding("watcher", True, file_watch.KIND)
    except OSError as error:
        finding = f"no {file_watch.KIND} ({explain(error)}), so delivery is slow"
        yield Finding("watcher", False, finding, file_watch.REMEDY)


def _sync_tools(chat: str, record: Record | None) -> Iterator[Finding]:
    tool, copies = sync_tools.managing(chat), sync_tools.conflict_copies(chat)
    mend = f"`tailroom bridge {quote(chat)}`"
    if copies and not record:
        finding = f"conflict copies may hold lost lines: {os.path.basename(copies[0])}"
        yield Finding("sync tools", False, finding, mend)
    elif tool and not record:
        yield Finding(
            "sync tools", False, f"{tool} loses lines when two machines append at once", mend
        )
    else:
        yield Finding(
            "sync tools",
            True,
            f"{tool} also syncs it, and the bridge heals it" if tool else "none found",
        )


def examine_home() -> Iterator[Finding]:
    if sandbox.is_inside() and not home.exists():
        return
    root = home.make(home.root())
    move = "`tailroom down`, move it to a local folder, and set TAILROOM_HOME"
    if not disk.is_private(root):
        yield Finding(
            "home", False, f"others can read {root}", f"`{quoting.privacy_command(root)}`"
        )
    if tool := sync_tools.managing(os.path.join(root, "_")):
        yield Finding(
            "home", False, f"{tool} syncs {root}, with its credentials and databases", move
        )
    if mounts.is_remote(root):
        yield Finding("home", False, f"{root} is on a network mount, where SQLite is unsafe", move)
    yield space("home", root)
