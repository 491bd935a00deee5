"""The roles of stored lines, where those depend on the room's header. No I/O."""

from collections.abc import Callable

from msgspec.structs import replace

from tailroom.chat import grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BARE, HEADER
from tailroom.protocol import admission
from tailroom.protocol.run import roles_from
from tailroom.relay.storage.base import Entry


def with_roles(headers: Callable[[], Grammar], entry: Entry) -> Entry:
    """Some text is read under the header that the room has now.

    That is the host's unsigned text, and all of version 1's, which stored no roles.
    """
    run = entry.run
    is_decided = entry.has_roles and (run.by or run.parent or BARE not in run.roles)
    if is_decided or run.forget or not (room := headers()).template:
        return entry
    if entry.has_roles:
        heads = zip(run.roles, room.match_all(grammar.split(run.text), run.text), strict=True)
        roles = bytes(HEADER if r in b"SB" and room.is_own(head) else r for r, head in heads)
        return replace(entry, run=replace(run, roles=roles))
    roles, lines = roles_from(run.text, room), grammar.split(run.text)
    if run.by and admission.forgery(run.text, lines, roles, room, run.by, set()):
        return entry
    return replace(entry, run=replace(run, roles=roles))
