"""Links for a browser, and any invite as the page shows it."""

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.join.agents.instructions import invitation
from tailroom.join.room import inviting
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record


def own_link(record: Record, given: str | None) -> tuple[str, str]:
    """Who the person at this machine is, and their link to its page."""
    if not record.uid:
        raise TailroomError(f"{record.file} has no relay; run `tailroom host`", "no_relay")
    name = Permissions(record.file).own_name(given)
    return name, control.ask(requests.Web(name), record)


def links(made: requests.Invitation) -> list[str]:
    # A browser never sends what follows the #, so no server or proxy can log it.
    return [f"{url}/#invite={made.uid}.{made.secret}" for url in [made.url, *made.alternates]]


def notes(made: requests.Invitation) -> list[str]:
    """What goes with the first link."""
    found = []
    if others := links(made)[1:]:
        found.append("If that address is out of reach:\n" + "\n".join(others))
    if made.fingerprint:
        found.append(
            "The browser will warn of the relay's own certificate. Go on only if its SHA-256 "
            f"fingerprint is\n{made.fingerprint}"
        )
    return found


def for_page(chat: str, wanted: requests.MakeInvitation) -> tuple[str, list[str], list[list[int]]]:
    """The text to send, notes for its sender, and a link's QR code."""
    import segno

    warnings: list[str] = []
    [made] = inviting.invite_each(chat, [wanted], warnings.append)
    if wanted.kind != "web":
        return invitation(made, wanted.read_only, wanted.human), warnings, []
    link = links(made)[0]
    code = [list(row) for row in segno.make_qr(link, error="L").matrix_iter(border=4)]
    return link, warnings + notes(made), code
