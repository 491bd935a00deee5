"""`bridge`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from tailroom.cli import output
from tailroom.join import finding
from tailroom.join.agents.instructions import MOVED
from tailroom.protocol import invites
from tailroom.state import home
from tailroom.state.room_record import Record


def bridge_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="the room's id (default: the file's name)"
    )
    parser.add_argument("file", metavar="FILE", help="the chat; with no relay it is only healed")
    through = parser.add_mutually_exclusive_group()
    through.add_argument(
        "--relay", metavar="KEY", help="host the file on this relay (-: $TAILROOM_RELAY_KEY)"
    )
    through.add_argument(
        "--smalltoak-url", metavar="URL", help="mirror through this server, with SMALLTOAK_TOKEN"
    )
    parser.add_argument("--cert-file", metavar="FILE", help="a PEM certificate to trust")


def bridge(args: Namespace) -> None:
    if args.cert_file and not args.smalltoak_url:
        # aiohttp reads the trust store as it is imported.
        with open(args.cert_file):
            os.environ["SSL_CERT_FILE"] = args.cert_file
    from tailroom.bridge import foreground

    url = args.smalltoak_url
    server = foreground.SmalltoakServer(url, args.id, args.cert_file, output.warn) if url else None
    through = invites.decode_key(args.relay) if args.relay else server
    record = foreground.prepare(finding.follow(home.real_path(args.file)), args.id, through)
    moved = f" {MOVED}" if foreground.save(record) and record.relay else ""
    print(f"{_doing(record)}{moved} Ctrl-C stops.", file=sys.stderr, flush=True)
    foreground.serve(record)


def _doing(record: Record) -> str:
    if url := record.options.smalltoak_url:
        return f"Mirroring {record.file} through {url}."
    if record.relay:
        return f"Hosting {record.file}. To invite: tailroom invite {record.label} NAME."
    return f"Healing {record.file}."
