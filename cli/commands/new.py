"""`new`."""

import time
from argparse import ArgumentParser, Namespace

from tailroom import names
from tailroom.cli import arguments, output
from tailroom.cli.commands import host
from tailroom.cli.main import run
from tailroom.errors import TailroomError
from tailroom.join.agents.instructions import how_to
from tailroom.join.agents.local_model import spawn
from tailroom.join.room.create import templates
from tailroom.join.room.create.plan import RoomPlan, removed_unless_hosted
from tailroom.platform import installation, quoting
from tailroom.state import home

_HOST_OPTIONS = {"listen": "HOST:PORT", "mqtt": "URL", "folder": "DIR", "relay": "KEY"}


def new_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("given", nargs="?", metavar="NAME", help="the room's name")
    parser.add_argument("--name", dest="title", metavar="NAME", help="the same")
    parser.add_argument("--dir", help="default: $TAILROOM_DIR, $TREEBIRD_COLLAB_DIR or ~/collab")
    parser.add_argument(
        "--as", "--owner", dest="name", metavar="NAME", help="the owner (default: human)"
    )
    parser.add_argument(
        "--invite", action="append", metavar="NAME", help="allow a name; gemma starts a local model"
    )
    parser.add_argument("--template", choices=templates.SUMMARIES, help="default: blank")
    parser.add_argument("--topic", help="what the room is about")
    parser.add_argument("--goal", help="what ends it")
    parser.add_argument("--join", action="store_true", help="then open the terminal chat")
    shared = parser.add_argument_group("for members on other machines")
    shared.add_argument("--host", action="store_true", help="host the room, and print invites")
    for option, metavar in _HOST_OPTIONS.items():
        shared.add_argument(f"--{option}", metavar=metavar, help="as for `host`; implies --host")


def new(args: Namespace) -> None:
    plan = _plan(args)
    if args.join and not arguments.is_person():
        raise TailroomError("--join opens the terminal chat, which needs a terminal", "usage")
    if arguments.is_person() and not any(vars(args).values()):
        _with_wizard(args, plan)
    elif (chat := _create(args, plan)) and args.join:
        _open_chat(chat, plan)


def _plan(args: Namespace) -> RoomPlan:
    given = [f"--{each}={value}" for each in _HOST_OPTIONS if (value := getattr(args, each))]
    return RoomPlan(
        name=args.title or args.given or args.topic or time.strftime("room-%Y-%m-%d"),
        folder=args.dir or home.chats_folder(),
        owner=args.name or names.OWNER,
        invitees=[name for each in args.invite or () for name in each.split(",")],
        template=args.template or "blank",
        topic=args.topic or "",
        goal=args.goal or "",
        hosting=given if given or args.host else None,
    )


def _with_wizard(args: Namespace, plan: RoomPlan) -> None:
    from tailroom.join.room.create import wizard

    try:
        if not wizard.complete(plan):
            print("Nothing was created.")
            return
        print()
        chat = _create(args, plan)
        print()
        # Invites would vanish behind the chat before they are copied.
        wanted = wizard.confirm("Open the chat now?", plan.hosting is None)
    except EOFError:
        raise KeyboardInterrupt from None
    if wanted:
        _open_chat(chat, plan)


def _create(args: Namespace, plan: RoomPlan) -> str:
    parser = arguments.parser_for("host")
    options = [
        f"--as={plan.owner}",
        *(f"--invite={name}" for name in plan.agents),
        *(plan.hosting or ()),
    ]
    host_args = parser.parse_args(["FILE", *options])
    chat = host_args.file = plan.create()
    result: dict[str, object] = {"room": chat, "file": chat, "invited": plan.invitees}
    told = [f"Created {chat}"]
    if plan.hosting is None:
        told += [f"Tell {name}:\n\n{how_to(chat, name)}" for name in plan.agents]
    else:
        with removed_unless_hosted(chat):
            hosted, text = host.start_hosting(host_args)
        result |= hosted
        told.append(text)
    if model := plan.model_name:
        result["llm_pid"] = spawn.start(chat, model, plan.model_url, plan.model)
        told.append(f"A local model answers @{model}, until the room ends or denies it.")
    room = quoting.quote(str(result["room"]))
    told.append(f"Open it with: {installation.command('tailroom')} chat {room}")
    output.report(args, result, "\n\n".join(told))
    return chat


def _open_chat(chat: str, plan: RoomPlan) -> None:
    run(["chat", chat, "--as", plan.owner])
