"""`mcp`."""

from argparse import ArgumentParser, Namespace

from tailroom.join.agents.runtimes.base import RUNTIMES


def mcp_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runtime", choices=RUNTIMES, help="the client; `tailroom setup` sets it")
    parser.add_argument("--session", metavar="ID", help="the session id that its hooks will get")


def mcp(args: Namespace) -> None:
    from tailroom.join.agents.mcp.server import build

    build(args.runtime, args.session).run()
