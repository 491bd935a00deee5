"""What can be typed in the chat. These may block, so the screen runs them in a thread."""

import contextlib
import os
import re
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from tailroom import names
from tailroom.chat.messages import Message
from tailroom.chat.search import Query
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.files.chatfile import ChatFile
from tailroom.files.subroom_list import parent_of
from tailroom.join.agents import instructions
from tailroom.join.api.file_room import FileRoom
from tailroom.join.attachments import sources
from tailroom.join.attention import rooms
from tailroom.join.attention.position import Position
from tailroom.join.claims import wording
from tailroom.join.history import file_search
from tailroom.join.room import ending, inviting, membership
from tailroom.join.subrooms import manage
from tailroom.join.tui import files, replies, wikilinks
from tailroom.join.tui.outcomes import (
    Choice,
    Fetch,
    Jump,
    NextMention,
    Note,
    Notice,
    Outcome,
    Question,
    Quit,
    StartReply,
    Switch,
)
from tailroom.state import places, sent_mark
from tailroom.state.permissions import Permissions

# A path such as /usr/bin is a message.
_TYPED = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)

_MATCHES = 100
# How many of the newest messages /get looks through.
_WITH_FILES = 2000
_KEYS = (
    "Ctrl-J, or \\ and Enter, adds a line. Tab completes. Start with // to send a /.\n"
    "PgUp, PgDn, Ctrl-Home and the wheel scroll. Shift-drag selects text."
)


class Seat(Struct):
    chat: str
    name: str
    # The files that go with the next message, and their sizes.
    attached: dict[str, int] = {}
    # The chat as the last message left it.
    written: sent_mark.Version | None = None

    @property
    def room(self) -> FileRoom:
        return FileRoom(places.moved_to(self.chat), self.name)

    def say(self, text: str, answered: Message | None = None) -> Outcome:
        room, paths = self.room, list(self.attached)
        receipt = (
            replies.reply(room, answered, text, paths) if answered else room.say(text, attach=paths)
        )
        self.attached = {}
        # It is posted. An error now would have it sent again.
        with contextlib.suppress(OSError):
            self.written = sent_mark.version(os.stat(room.file))
        return _warned(receipt.warnings)


class Command(Struct):
    run: Callable[[Seat, str], Outcome]
    # In square brackets if it may be left out.
    argument: str
    summary: str


def is_command(typed: str) -> bool:
    return _TYPED.fullmatch(typed.strip()) is not None


def is_message(typed: str) -> bool:
    found = _TYPED.fullmatch(typed.strip())
    return not found or (found[1].lower() in ("reply", "answer") and bool(found[2]))


def run(seat: Seat, typed: str, answering: StartReply | None) -> Outcome:
    if not (found := _TYPED.fullmatch(typed.strip())):
        text = typed[1:] if re.match("//[A-Za-z]", typed) else typed
        return seat.say(text, answering.message if answering else None)
    word, argument = found[1].lower(), found[2] or ""
    if word not in COMMANDS:
        raise TailroomError(f"there is no /{word}; see /help, or send it as text with //{word}")
    command = COMMANDS[word]
    if not argument and command.argument[:1] not in ("", "["):
        raise TailroomError(f"/{word} needs more: /{word} {command.argument}")
    return command.run(seat, argument)


def _warned(warnings: list[str]) -> Outcome:
    return Notice("; ".join(warnings)) if warnings else None


def _reply(seat: Seat, argument: str) -> Outcome:
    found = replies.recent(seat.chat)
    if named := re.match(r"@(\S+)\s*", argument):
        found = [each for each in found if names.fold(each.author or "") == names.fold(named[1])]
        argument = argument[named.end() :]
    elif argument:
        found = [each for each in found if names.fold(each.author or "") != names.fold(seat.name)]
    if not found:
        raise TailroomError(f"there is no recent message by {named[1] if named else 'another'}")
    if argument:
        return seat.say(argument, found[-1])
    return _to_reply_to("Reply to", found)


def _to_reply_to(title: str, found: list[Message]) -> Choice:
    return Choice(title, [(m.author or "", replies.excerpt(m, 200), StartReply(m)) for m in found])


def _answer(seat: Seat, argument: str) -> Outcome:
    asked = [need for need in Position(seat.chat, seat.name).look().needs if need.is_question]
    if not asked:
        raise TailroomError("no question awaits you here; /inbox lists the other rooms")
    if argument:
        return seat.say(argument, seat.room.get(asked[0].id))
    found = [seat.room.get(need.id) for need in reversed(asked[:_MATCHES])]
    return _to_reply_to("Answer", found) if found[1:] else StartReply(found[0])


def _attach(seat: Seat, argument: str) -> Outcome:
    paths = dict.fromkeys([*seat.attached, *map(os.path.abspath, files.typed(argument))])
    with sources.opened(paths) as found:
        seat.attached = {each.path: each.size for each in found}
    return None


def _get(seat: Seat, argument: str) -> Outcome:
    options: list[tuple[str, str, Outcome]] = [
        (message.author or "", f"{file.name} · {files.size(file.size)}", Fetch(file))
        for message in seat.room.latest(_WITH_FILES)
        for file in message.attachments
        if argument.casefold() in file.name.casefold()
    ]
    if not options:
        return Notice(f"No recent message has {argument or 'a file'} attached.")
    return options[0][2] if argument and not options[1:] else Choice("Get", options[-_MATCHES:])


def _claim(seat: Seat, argument: str) -> Outcome:
    result = seat.room.claim(*files.typed(argument))
    return Notice(" ".join([wording.of_claim(result), *result.warnings]))


def _release(seat: Seat, argument: str) -> Outcome:
    result = seat.room.release(*files.typed(argument))
    return Notice(" ".join([wording.of_release(result), *result.warnings]))


def _claims(seat: Seat, argument: str) -> Outcome:
    rows = [wording.held([claim]) for claim in seat.room.claims()]
    warnings = seat.room.claims_warnings()
    if not rows:
        return Notice(" ".join([wording.NO_CLAIMS, *warnings]))
    return Note("Claims", "\n".join(rows + warnings))


def _inbox(seat: Seat, _: str) -> Outcome:
    options: list[tuple[str, str, Outcome]] = []
    for room in sorted(rooms.around(seat.chat, seat.name), key=lambda r: bool(r.standing.needs)):
        if room.standing.unread:
            about = f"{room.standing.unread:,} unread"
            options.append((f"# {room.title}", about, Switch(room.chat, [], room.name)))
        for need in room.standing.needs[-_MATCHES:]:
            about = f"# {room.title}  {' '.join(need.text.split())[:200]}"
            who = (need.author or "") + (" asks" if need.is_question else "")
            options.append((who, about, Switch(room.chat, [], room.name, need.line)))
    return Choice("Inbox", options) if options else Notice("Nothing is unread.")


def _read(seat: Seat, _: str) -> Outcome:
    Position(seat.chat, seat.name).clear()
    return Notice("Everything here is marked read.")


def _search(seat: Seat, argument: str) -> Outcome:
    query = Query.parse(argument)
    with ChatFile(seat.chat) as file:
        found, has_more = file_search.search(file, query, _MATCHES)
    if not found:
        return Notice(f"No message matches {argument}")
    title = f"{'The last ' if has_more else ''}{len(found)} found"
    return Choice(title, [(m.author or "", _around(m.text, query), Jump(m)) for m in found])


def _around(text: str, query: Query) -> str:
    hit = text.casefold().find(query.terms[0]) if query.terms else 0
    start = hit - 20 if hit > 40 else 0
    return ("…" if start else "") + " ".join(text[start : start + 200].split())


def _preview(seat: Seat, argument: str) -> Outcome:
    found = wikilinks.preview(seat.chat, argument)
    lines = [line[:500] for line in found.lines] + ["…"] * found.is_cut
    return Note(found.path, "\n".join(lines) or "(empty)")


def _who(seat: Seat, argument: str) -> Outcome:
    rows = []
    for member in seat.room.members():
        facts = [member.role, member.state, member.runtime, member.machine]
        rows.append(f"{member.name:<16} {', '.join(filter(None, facts))}")
    return Note("Members", "\n".join(rows) or "Nobody has spoken yet.")


def _invite(seat: Seat, argument: str) -> Outcome:
    name, *flags = argument.removeprefix("@").split() or [""]
    if unknown := set(flags) - {"--human", "--read-only"}:
        raise TailroomError(f"/invite takes one name, --human and --read-only, not {min(unknown)}")
    permissions, read_only = Permissions(seat.chat), "--read-only" in flags
    if not permissions.record or not permissions.record.uid:
        if read_only:
            raise TailroomError(
                "anyone who can open a local file can post; `tailroom host` it first"
            )
        _allow(seat, name)
        elsewhere = f"For another machine, first run: tailroom host {seat.chat}"
        return Note(f"Tell {name}", f"{instructions.how_to(seat.chat, name)}\n\n{elsewhere}")
    request = requests.MakeInvitation(name, read_only=read_only, human="--human" in flags)
    warnings: list[str] = []
    [made] = inviting.invite_each(seat.chat, [request], warnings.append)
    told = instructions.invitation(made, read_only, request.human)
    notes = "".join(f"\nNote: {warning}." for warning in warnings)
    about = (
        "It works once, within 24h. It is on your clipboard, if the terminal allows that.\n"
        f"If you select it instead, `tailroom join -` reads it with its line breaks.{notes}"
    )
    return Note(f"Invite for {name}", f"tailroom join {made.invite}\n\n{about}", copied=told)


def _allow(seat: Seat, argument: str, allowed: bool = True) -> Outcome:
    name = names.checked(argument.removeprefix("@"))
    chat = parent_of(seat.chat) or seat.chat
    if Permissions(chat).known_names() is None:
        # A room's first list must not shut out those who are in it.
        present = [seat.name, *(each.name for each in FileRoom(chat).members())]
        access_list.change(chat, {}, known=sorted(set(map(names.seat_of, present))))
    warning = membership.set_allowed(chat, name, allowed)
    return Notice(warning or f"{name} is {'allowed' if allowed else 'out'}.")


def _sub(seat: Seat, argument: str) -> Outcome:
    entry, warnings = manage.open_sub(seat.chat, seat.name, argument)
    return _warned(warnings) or Notice(f"Opened {entry['id']}. Go there with /open {entry['id']}")


def _subs(seat: Seat, argument: str) -> Outcome:
    options: list[tuple[str, str, Outcome]] = [
        (each["id"], f"{each['status']} · {each['topic']}", Switch(each["file"], []))
        for each in manage.listed(seat.chat)
    ]
    return (
        Choice("Sub-rooms", options) if options else Notice("No sub-rooms. /sub TOPIC opens one.")
    )


def _open(seat: Seat, argument: str) -> Outcome:
    topic = wikilinks.bare(argument).removeprefix("sub:")
    if topic not in ("", ".."):
        return Switch(manage.find(seat.chat, topic)["file"], [])
    parent = parent_of(seat.chat)
    return Switch(parent, []) if parent else _subs(seat, "")


def _close(seat: Seat, argument: str) -> Outcome:
    parent, topic = parent_of(seat.chat), None
    if not parent and argument:
        topic, _, argument = argument.partition(" ")
    return Switch(parent or seat.chat, manage.close_sub(seat.chat, seat.name, topic, argument)[1])


def _end(seat: Seat, argument: str) -> Outcome:
    def end(force: bool) -> Outcome:
        try:
            ending.end(Permissions(seat.chat), force)
        except TailroomError as error:
            if error.code != "unsettled":
                raise
            return Question(f"{str(error).partition(';')[0]}. End it anyway?", partial(end, True))
        return None

    return Question("End this room for everyone? (/quit only leaves.)", partial(end, False))


def _help(seat: Seat, argument: str) -> Outcome:
    rows = [
        f"{f'/{word} {command.argument}':<23}{command.summary}"
        for word, command in COMMANDS.items()
    ]
    return Note("Help", "\n".join([*rows, _KEYS]))


COMMANDS = {
    "reply": Command(
        _reply, "[@NAME] [TEXT]", "answer the last message, or NAME's; alone, pick one"
    ),
    "answer": Command(_answer, "[TEXT]", "answer the oldest question to you; alone, pick one"),
    "attach": Command(_attach, "PATH...", "add files to your next message"),
    "get": Command(_get, "[NAME]", "fetch an attached file, and show its path"),
    "claim": Command(_claim, "PATH...", "tell the others to keep off these, for 30m"),
    "release": Command(_release, "[PATH]...", "give up these claims, or all of yours"),
    "claims": Command(_claims, "", "list who holds what"),
    "next": Command(lambda *_: NextMention(), "", "go to the next mention; also Ctrl-N"),
    "inbox": Command(_inbox, "", "list what waits in every room, and go there"),
    "read": Command(_read, "", "mark this room read"),
    "search": Command(_search, "TEXT", 'find messages; also "a phrase" and from:NAME'),
    "preview": Command(_preview, "LINK", "show the start of a [[wikilink]], only to you"),
    "who": Command(_who, "", "list the members"),
    "invite": Command(_invite, "NAME", "make an invite; also --human and --read-only"),
    "allow": Command(_allow, "NAME", "let a name in"),
    "deny": Command(partial(_allow, allowed=False), "NAME", "put a name out, at once"),
    "sub": Command(_sub, "TOPIC", "open a sub-room"),
    "subs": Command(_subs, "", "list the sub-rooms"),
    "open": Command(_open, "[TOPIC]", "go to a sub-room; alone, back to its parent"),
    "close": Command(_close, "[SUMMARY]", "close this sub-room, with a summary in its parent"),
    "end": Command(_end, "", "end the room for everyone, after asking"),
    "help": Command(_help, "", "show this"),
    "quit": Command(lambda *_: Quit(), "", "leave; the room goes on"),
}
