"""`relay`."""

import os
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.cli.commands.admin import add_storage, idle_time
from tailroom.join import interfaces
from tailroom.protocol import frames, invites
from tailroom.relay import limits
from tailroom.relay.admin import reaching, standalone
from tailroom.relay.server import DEFAULT_PORT, Relay, RelaySettings


def _listener(text: str) -> tuple[str, int] | str:
    if text.startswith("unix:"):
        return os.path.abspath(os.path.expanduser(text.removeprefix("unix:")))
    return arguments.host_and_port(text)


def relay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        type=_listener,
        default=("", DEFAULT_PORT),
        metavar="HOST:PORT|unix:PATH",
        help=f"default: all interfaces, port {DEFAULT_PORT}",
    )
    add_storage(parser)
    parser.add_argument(
        "--advertise",
        action="append",
        default=[],
        metavar="URL",
        help="put this in keys and invites, not the detected addresses",
    )
    parser.add_argument("--mqtt", metavar="URL", help="also serve through this broker")
    parser.add_argument(
        "--smalltoak", action="store_true", help="serve /messages to holders of SMALLTOAK_TOKEN"
    )
    tls = parser.add_mutually_exclusive_group()
    tls.add_argument("--plain", action="store_true", help="no TLS, behind a reverse proxy")
    tls.add_argument("--cert", default="", metavar="FILE", help="a PEM certificate chain")
    parser.add_argument("--key", default="", metavar="FILE", help="the certificate's private key")
    parser.add_argument(
        "--rate",
        type=float,
        default=limits.RATE / limits.MIB,
        metavar="MIB",
        help="what each seat may send in a second (default: %(default)g)",
    )
    parser.add_argument(
        "--trusted-proxy",
        action="append",
        default=[],
        metavar="ADDRESS",
        help="believe X-Forwarded-For from this address or network, or from `unix`",
    )
    parser.add_argument(
        "--retention",
        type=idle_time,
        default=0,
        metavar="TIME",
        help="delete rooms that are idle for this long, such as 90d (default: never)",
    )
    parser.add_argument(
        "--json", action="store_true", help="print the URLs and the key, as one JSON line"
    )


def relay(args: Namespace) -> None:
    folder, database = reaching.storage(args.data, args.database)
    settings = RelaySettings(
        advertise=args.advertise,
        mqtt=args.mqtt or "",
        database=database,
        cert=args.cert,
        key=args.key,
        plain=args.plain,
        rate=args.rate * limits.MIB,
        trusted_proxies=args.trusted_proxy,
        retention=args.retention,
    )
    standalone.complete(settings, args.listen, args.smalltoak)

    def ready(address: frames.Address, secret: str) -> None:
        key = invites.encode_key(invites.RelayKey(address, secret))
        where = f" --data {folder}" if args.data else ""
        output.report(
            args,
            {"url": address.urls[0], "alternates": address.urls[1:], "key": key},
            f"Relay at {', '.join(address.urls)}.\n"
            f"For a key that hosts rooms here, run: tailroom admin key{where}",
        )
        print(end="", flush=True)

    standalone.run(Relay(folder, settings, interfaces.urls), ready)
