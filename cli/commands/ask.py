"""`ask`."""

from argparse import ArgumentParser, Namespace

from tailroom.chat import previews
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
    arguments.add_attach(parser)
    arguments.add_name(parser)
    parser.set_defaults(usage_status=corrwait.EXIT_CODES["ERROR"])


def ask(args: Namespace) -> int:
    try:
        room = opening.existing(args.room, args.name, arguments.is_person())
        text = arguments.text(args)
        output.warn(*arguments.left_out(args))
        answer = room.ask(text, args.timeout, attach=args.attach, on_warning=output.warn)
    except (TailroomError, OSError) as error:
        reason = "REVOKED" if getattr(error, "code", "") == "revoked" else "ERROR"
        output.fail(error)
        output.report(args, {"reason": reason, "error": printable(explain(error))}, "")
        return corrwait.EXIT_CODES[reason]
    where, notes = room.file or args.room, []
    facts: dict[str, object] = {"delivery": answer.delivery}
    if whole := answer.message:
        answer.message = previews.if_long(whole, where)
        facts = {"id": whole.id, **whole.marks, **wakes.fields([whole], where)}
        facts |= {} if answer.message is whole else {"preview": True}
        notes = whole.files
    result = {"reason": answer.reason, "author": answer.author, "text": answer.text}
    facts = {"delivered": answer.delivered, "given_to": answer.given_to, **facts}
    output.report(args, {**result, **facts}, "\n".join([answer.summary, *notes]))
    return corrwait.EXIT_CODES.get(answer.reason, 0)
