"""The commands of `tailroom`, in the groups that `--help` shows."""

from types import ModuleType

# Each has a module in cli/commands, with `name(args)` and, if need be, `name_arguments(parser)`.
_GROUPS = {
    "For whoever shares or joins a room": {
        "host": ("host", "share a chat file, and print invites"),
        "invite": ("host", "print an invite for a name"),
        "join": ("join", "make a room a local file"),
        "leave": ("join", "stop mirroring a room, and keep its file"),
        "move": ("move", "move a room's file, or say where it has gone"),
        "new": ("new", "create a room; with no arguments, step by step"),
        "allow": ("allow", "let a name in"),
        "deny": ("allow", "put a name out, at once"),
        "end": ("end", "end a room for everyone"),
        "forget": ("forget", "erase a pasted secret from the relay"),
    },
    "For everyone in a room": {
        "say": ("say", "post a message"),
        "ask": ("ask", "post a question, and wait for its answer"),
        "read": ("messages", "print the latest messages"),
        "inbox": ("inbox", "list what is unread and what needs you, in every room"),
        "get": ("get", "print one message whole, and fetch its files"),
        "tail": ("messages", "follow a room, in colour"),
        "chat": ("chat", "open a room in the terminal"),
        "web": ("web", "open a room in the browser"),
        "search": ("history", "find messages"),
        "who": ("who", "list a room's members"),
        "claim": ("claims", "claim files or folders, so that others keep off"),
        "release": ("claims", "give up claims"),
        "claims": ("claims", "list who holds which paths"),
        "sub": ("subs", "open a sub-room"),
        "subs": ("subs", "list a room's sub-rooms"),
        "close": ("subs", "close a sub-room, with a summary"),
        "log": ("history", "keep a room's history in git"),
        "notify": ("notify", "send your mentions to the desktop, a phone or a command"),
    },
    "For running agents": {
        "setup": ("setup", "wire an agent runtime's hooks and MCP server"),
        "guard": ("guard", "show or set a room's cap on agents waking each other"),
        "llm": ("llm", "let a local model answer its mentions"),
        "mcp": ("mcp", "serve rooms to an agent over MCP"),
        "hook": ("hook", "what an agent runtime's hooks run"),
    },
    "For looking after this machine": {
        "status": ("daemon", "show each room's connection"),
        "doctor": ("doctor", "find what is wrong, and how to mend it"),
        "up": ("daemon", "start the background process"),
        "down": ("daemon", "stop the background process"),
        "service": ("service", "keep the rooms up across reboots"),
        "completion": ("completion", "print a shell's completion script"),
        "interfaces": ("interfaces", "list this machine's addresses, best first"),
    },
    "For operators of relays and bridges": {
        "relay": ("relay", "run a relay for many rooms and hosts"),
        "admin": ("admin", "manage a relay's rooms, seats, keys and backups"),
        "bridge": ("bridge", "serve one file in the foreground"),
        "topic": ("topic", "publish a room as plain text on the MQTT broker"),
    },
}
COMMANDS = {name: row for group in _GROUPS.values() for name, row in group.items()}
# Every other command ends with one result, and so takes --json.
WITHOUT_REPORT = ("bridge", "chat", "completion", "llm", "mcp", "relay", "tail")


def module(name: str) -> ModuleType:
    return __import__(f"tailroom.cli.commands.{COMMANDS[name][0]}", fromlist=["_"])


def usage() -> str:
    groups = [
        "\n".join([f"{title}:", *(f"  {name:<11}{row[1]}" for name, row in group.items())])
        for title, group in _GROUPS.items()
    ]
    top = "usage: tailroom COMMAND [ARGUMENTS]"
    about = "Chat rooms that are plain markdown files, mirrored between machines."
    more = "`tailroom COMMAND --help` says more. `corrwait FILE` waits for a message."
    return "\n\n".join([top, about, *groups, more])
