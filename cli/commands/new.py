"""`new`."""

from argparse import ArgumentParser, Namespace

from tailroom.bridge.hosting import HostOptions
from tailroom.cli import arguments, output
from tailroom.cli.commands import host
from tailroom.cli.main import run
from tailroom.errors import TailroomError
from tailroom.join.agents.instructions import how_to
from tailroom.join.room.create import templates
from tailroom.join.room.create.plan import RoomPlan
from tailroom.platform import installation, quoting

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
        kind = arguments.host_and_port if option == "listen" else str
        shared.add_argument(
            f"--{option}", type=kind, metavar=metavar, help="as for `host`; implies --host"
        )


def new(args: Namespace) -> None:
    plan = RoomPlan(
        name=args.title or args.given,
        folder=args.dir,
        owner=args.name,
        invitees=args.invite or [],
        template=args.template,
        topic=args.topic or "",
        goal=args.goal or "",
        host=args.host,
        listen=args.listen,
        mqtt=args.mqtt,
        shared_folder=args.folder,
        relay=args.relay,
    )
    if args.join and not arguments.is_person():
        raise TailroomError("--join opens the terminal chat, which needs a terminal", "usage")
    if arguments.is_person() and not any(vars(args).values()):
        _with_wizard(args, plan)
    elif (chat := _create(args, plan)) and args.join:
        run(["chat", chat, "--as", plan.owner])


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
        wanted = wizard.confirm("Open the chat now?", not plan.host)
    except EOFError:
        raise KeyboardInterrupt from None
    if wanted:
        run(["chat", chat, "--as", plan.owner])


def _create(args: Namespace, plan: RoomPlan) -> str:
    route = plan.listen, plan.mqtt, plan.shared_folder, plan.relay
    chat, hosted, pid = plan.create(
        lambda chat: host.start_hosting(HostOptions(chat, plan.owner, plan.agents, *route))
    )
    result: dict[str, object] = {"room": chat, "file": chat, "invited": plan.invitees}
    told = [f"Created {chat}"]
    if hosted:
        result |= hosted[0]
        told.append(hosted[1])
    else:
        told += [f"Tell {name}:\n\n{how_to(chat, name)}" for name in plan.agents]
    if model := plan.model_name:
        result["llm_pid"] = pid
        told.append(f"A local model answers @{model}, until the room ends or denies it.")
    room = quoting.quote(str(result["room"]))
    told.append(f"Open it with: {installation.command('tailroom')} chat {room}")
    output.report(args, result, "\n\n".join(told))
    return chat
