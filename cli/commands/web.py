"""`web`, and what `invite --web` prints."""

import io
import os
import sys
import webbrowser
from argparse import ArgumentParser, Namespace

from tailroom.bridge.web import invites
from tailroom.chat.printable import printable
from tailroom.cli import arguments, output
from tailroom.control import requests


def web_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_name(parser)
    parser.add_argument("--no-open", action="store_true", help="only print the link")


def web(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    name, url = invites.own_link(record, args.name)
    text = f"Open this link to join {record.label} as {name}. It works once, within 10m:\n\n{url}"
    output.report(args, {"room": record.label, "name": name, "url": url}, text)
    if not (args.json or args.no_open):
        sys.stdout.flush()
        # With TERM set, a text browser would be tried, and the page needs JavaScript.
        os.environ.pop("TERM", None)
        webbrowser.open(url)


def shown_invite(result: requests.Invitation, expires: str) -> tuple[dict[str, object], str]:
    link, *others = invites.links(result)
    shown = {
        key: getattr(result, key) for key in ("room", "name", "url", "alternates", "fingerprint")
    }
    shown |= {"invite": link, "links": [link, *others]}
    parts = [f"Send this link to {result.name}. It works once, within {expires}:", link]
    parts += invites.notes(result)
    return shown, "\n\n".join([*map(printable, parts), _qr_code(link).rstrip("\n")])


def _qr_code(link: str) -> str:
    import segno

    drawn = io.StringIO()
    segno.make_qr(link, error="L").terminal(drawn, border=2, compact=True)
    # Blocks are the light squares, so a light terminal would show the code inverted.
    line = "\x1b[97;40m{}\x1b[0m\n" if output.wants_colour() else "{}\n"
    return "".join(map(line.format, drawn.getvalue().splitlines()))
