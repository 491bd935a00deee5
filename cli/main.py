"""The `tailroom` command."""

from __future__ import annotations

import gc
import os
import sys

from tailroom.errors import TailroomError, explain

# A command `name` lives in its module as `name(args)`, beside `name_arguments(parser)`.
COMMANDS = {
    "host": ("host", "share a chat file, and print invites"),
    "invite": ("host", "print an invite for a name"),
    "join": ("join", "make a room a local file"),
    "leave": ("join", "stop mirroring a room, and keep its file"),
    "say": ("messages", "post a message"),
    "read": ("messages", "print the latest messages"),
    "tail": ("messages", "follow a room, in colour"),
    "chat": ("chat", "open a room in the terminal"),
    "web": ("web", "open a room in the browser"),
    "search": ("history", "find messages"),
    "log": ("history", "keep a room's history in git"),
    "new": ("new", "create a room; with no arguments, step by step"),
    "sub": ("subs", "open a sub-room"),
    "subs": ("subs", "list a room's sub-rooms"),
    "close": ("subs", "close a sub-room, with a summary"),
    "who": ("who", "list a room's members"),
    "allow": ("allow", "let a name in"),
    "deny": ("allow", "put a name out, at once"),
    "end": ("end", "end a room for everyone"),
    "forget": ("forget", "erase a pasted secret from the relay"),
    "status": ("daemon", "show each room's connection"),
    "doctor": ("doctor", "find what is wrong, and how to mend it"),
    "up": ("daemon", "start the background process"),
    "down": ("daemon", "stop the background process"),
    "bridge": ("bridge", "serve one file in the foreground"),
    "interfaces": ("interfaces", "list this machine's addresses, best first"),
    "topic": ("topic", "publish a room as plain text on the MQTT broker"),
    "completion": ("completion", "print a shell's completion script"),
    "service": ("service", "keep the rooms up across reboots"),
    "relay": ("relay", "run a relay for many rooms and hosts"),
    "admin": ("admin", "manage a relay's rooms, seats, keys and backups"),
    "setup": ("setup", "wire an agent runtime's hooks and MCP server"),
    "hook": ("hook", "what an agent runtime's hooks run"),
    "mcp": ("mcp", "serve rooms to an agent over MCP"),
    "llm": ("llm", "let a local model answer its mentions"),
    "guard": ("guard", "show or set a room's cap on agents waking each other"),
    "notify": ("notify", "turn desktop notifications on or off"),
}


def usage() -> str:
    rows = "".join(f"  {name:<11}{summary}\n" for name, (_, summary) in COMMANDS.items())
    return (
        "usage: tailroom COMMAND [ARGUMENTS]\n\n"
        f"Chat rooms that are plain markdown files, mirrored between machines.\n\n{rows}\n"
        "`tailroom COMMAND --help` says more. `corrwait FILE` waits for a message."
    )


def run(argv: list[str]) -> int:
    name = argv[0] if argv else "--help"
    if name in ("-h", "--help", "help"):
        print(usage())
        return 0
    if name == "--version":
        from importlib.metadata import version

        print("tailroom", version("tailroom"))
        return 0
    if name not in COMMANDS:
        from difflib import get_close_matches

        hint = "".join(f"did you mean {each}? " for each in get_close_matches(name, COMMANDS, 1))
        raise TailroomError(f"there is no command {name!r}; {hint}see `tailroom --help`", "usage")
    module = __import__(f"tailroom.cli.commands.{COMMANDS[name][0]}", fromlist=["_"])
    # Such a command reads its own arguments, since argparse is slow and exits with 2.
    if not hasattr(module, f"{name}_arguments"):
        return int(getattr(module, name)(argv[1:]) or 0)
    from tailroom.cli.arguments import parser_for

    parser = parser_for(name, module, COMMANDS[name][1])
    return int(getattr(module, name)(parser.parse_intermixed_args(argv[1:])) or 0)


def main() -> int:
    # Imports make many objects and no garbage, so collecting waits until they are done.
    gc.set_threshold(50_000)
    try:
        if sys.stdout:
            sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        code = run(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
        # Spares the collections at exit, which are a tenth of a short command's time.
        gc.freeze()
        return code
    except BrokenPipeError:
        os._exit(0)
    except KeyboardInterrupt:
        return 130
    except (TailroomError, OSError) as error:
        from tailroom.chat.printable import printable

        print(f"tailroom: {printable(explain(error))}", file=sys.stderr)
        return 1
