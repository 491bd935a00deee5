"""`host` and `invite`."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace

import msgspec

from tailroom.bridge import hosting
from tailroom.chat.printable import printable
from tailroom.cli import arguments, output
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.join.agents.instructions import FOLLOWING, MOVED, invitation
from tailroom.join.room import inviting
from tailroom.platform import installation


def host_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the chat; made if it does not exist")
    parser.add_argument("--room", metavar="ID", help="the room's id (default: the file's name)")
    parser.add_argument("--as", dest="name", metavar="NAME", help="the owner (default: human)")
    parser.add_argument(
        "--invite",
        action="append",
        default=[],
        metavar="NAME",
        help="allow a name and print its invite",
    )
    parser.add_argument(
        "--header",
        action="append",
        metavar="TEMPLATE",
        help="how a message opens, such as '### {name} [{time}]' (default: learned from FILE); "
        "earlier headers are still read, until '' drops them",
    )
    parser.add_argument(
        "--listen",
        type=arguments.host_and_port,
        metavar="HOST:PORT",
        help="default: all interfaces, port 7475",
    )
    parser.add_argument(
        "--advertise",
        action="append",
        metavar="URL",
        help="put this in invites, not the detected addresses",
    )
    parser.add_argument(
        "--no-pin",
        action="store_true",
        help="the advertised URLs lead to a tunnel with a trusted certificate",
    )
    parser.add_argument("--mqtt", metavar="URL", help="also serve guests through this broker")
    arguments.add_folder(parser)
    parser.add_argument(
        "--relay", metavar="KEY", help="host on a standalone relay (-: $TAILROOM_RELAY_KEY)"
    )
    parser.add_argument(
        "--smalltoak", action=BooleanOptionalAction, help="let holders of SMALLTOAK_TOKEN in too"
    )
    _add_broker_password(parser)


def _add_broker_password(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--with-mqtt-password", action="store_true", help="put the broker's password in the invite"
    )


def host(args: Namespace) -> None:
    wanted = hosting.HostOptions(*(getattr(args, name) for name in hosting.HostOptions._fields))
    output.report(args, *start_hosting(wanted))


def start_hosting(wanted: hosting.HostOptions) -> tuple[dict[str, object], str]:
    """Returns the result, and the same for a person."""
    hosted, is_new, made = hosting.host(wanted, output.warn)
    file, new = hosted.file, "the new file " if is_new else ""
    result = msgspec.structs.asdict(hosted)
    del result["warning"]
    result["invites"] = {each.name: each.invite for each in made}
    if made:
        result["invite"] = made[0].invite
    hint = f"Invite someone with: {installation.command('tailroom')} invite {hosted.room} NAME"
    texts = [_describe(each, "24h") for each in made] or [hint]
    where = f"Hosting {new}{file} as the room {hosted.room}, at {hosted.url}."
    if hosted.guests_follow is not None:
        where += f" {FOLLOWING if hosted.guests_follow else MOVED}"
        output.warn_of_old_copies(file)
    if hosted.header:
        seen = (
            f"as written by {', '.join(hosted.names)}" if hosted.names else "which no line has yet"
        )
        where += printable(f"\nMessages open with the header {hosted.header!r}, {seen}.")
    for other in hosted.other_headers:
        where += printable(f"\nThe header {other!r} is read too.")
    return result, "\n\n".join([where, *texts])


def invite_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("names", nargs="+", metavar="NAME", help="the name that a guest speaks as")
    parser.add_argument("--read-only", action="store_true", help="the guest cannot post")
    parser.add_argument("--human", action="store_true", help="a person, who may end the room")
    parser.add_argument(
        "--owner", action="store_true", help="a machine that may invite, allow, deny and end too"
    )
    parser.add_argument(
        "--expires", default="24h", metavar="TIME", help="such as 30m or 7d (default: 24h)"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--token", action="store_true", help="a token and curl commands for the HTTP API"
    )
    form.add_argument("--web", action="store_true", help="a link and a QR code for a browser")
    _add_broker_password(parser)


def invite(args: Namespace) -> None:
    try:
        lifetime = arguments.duration(args.expires)
    except ArgumentTypeError as error:
        raise TailroomError(f"--expires: {error}", "usage") from None
    record = arguments.mirrored(args.room)
    wanted = [
        requests.MakeInvitation(
            name,
            lifetime=lifetime,
            read_only=args.read_only,
            human=args.human,
            owner=args.owner,
            kind="token" if args.token else "web" if args.web else "mirror",
            mqtt_password=args.with_mqtt_password,
        )
        for name in args.names
    ]
    made = inviting.invite_each(record.file, wanted, output.warn)
    results, texts = zip(*(_shown(args, each) for each in made), strict=True)
    key = "token" if args.token else "invite"
    output.report(args, results[0] | {f"{key}s": {each["name"]: each[key] for each in results}}, "")
    if not args.json:
        print("\n\n".join(texts))


def _shown(args: Namespace, made: requests.Invitation) -> tuple[dict[str, object], str]:
    """The result, and the same for a person, ready for a terminal."""
    if args.web:
        from tailroom.cli.commands import web

        return web.shown_invite(made, args.expires)
    result = msgspec.to_builtins(made)
    if not args.token:
        is_person = args.human or args.owner
        text = _describe(made, args.expires, args.read_only, is_person)
        rights = "Whoever uses this invite can invite, deny, forget and end.\n" * args.owner
        return result, printable(rights + text)
    post, wait = inviting.curl_commands(made)
    result |= {"curl": {"post": post, "wait": wait}, "environment": inviting.variables(made)}
    return result, printable(inviting.token_text(made, args.read_only))


def _describe(
    made: requests.Invitation, expires: str, read_only: bool = False, human: bool = False
) -> str:
    text = invitation(made, read_only, human)
    return f"Send this to {made.name}. It works once, within {expires}:\n\n{text}"
