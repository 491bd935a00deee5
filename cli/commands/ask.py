"""`ask`."""

from argparse import ArgumentParser, Namespace

from tailroom.chat.printable import printable
from tailroom.cli import arguments, corrwait, output
from tailroom.errors import TailroomError, explain
from tailroom.join.api import opening
from tailroom.join.attachments import wakes


def ask_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_text(parser, "the question, with @NAME for who should answer")
    parser.add_argument(
        "--timeout", type=arguments.duration, default=540, help="seconds to wait (default: 540)"
    )
    arguments.add_name(parser)


def ask(args: Namespace) -> int:
    try:
        room = opening.existing(args.room, args.name, arguments.is_person())
        answer = room.ask(arguments.text(args), args.timeout, on_warning=output.warn)
    except (TailroomError, OSError) as error:
        reason = "REVOKED" if getattr(error, "code", "") == "revoked" else "ERROR"
        output.fail(error)
        output.report(args, {"reason": reason, "error": printable(explain(error))}, "")
        return corrwait.EXIT_CODES[reason]
    result = {"reason": answer.reason, "author": answer.author, "text": answer.text}
    result_of = {"id": answer.message.id} if answer.message else {"delivery": answer.delivery}
    facts = {"delivered": answer.delivered, "given_to": answer.given_to, **result_of}
    files = wakes.fields([answer.message], room.file or args.room) if answer.message else {}
    paths = answer.message.files if answer.message else []
    output.report(args, {**result, **facts, **files}, "\n".join([answer.summary, *paths]))
    return corrwait.EXIT_CODES.get(answer.reason, 0)
