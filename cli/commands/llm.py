"""`llm`."""

from argparse import ArgumentParser, Namespace

from tailroom import names
from tailroom.cli import arguments
from tailroom.errors import TailroomError
from tailroom.join import finding
from tailroom.join.agents.local_model import responder
from tailroom.join.agents.local_model.endpoint import MAX_TOKENS
from tailroom.join.agents.local_model.spawn import DEFAULT_NAME, DEFAULT_URL


def llm_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "--as", dest="name", default=DEFAULT_NAME, help="the model's name (default: %(default)s)"
    )
    parser.add_argument(
        "--url",
        "--lm-studio",
        help=f"an OpenAI-compatible server (default: LM_STUDIO_URL, or {DEFAULT_URL})",
    )
    parser.add_argument("--model", help="its id (default: GEMMA_MODEL, or the server's first)")
    parser.add_argument(
        "--context",
        type=arguments.count,
        default=responder.CONTEXT_LINES,
        metavar="LINES",
        help="how many lines the model sees (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=arguments.duration,
        default=responder.TIME_LIMIT,
        help="the time limit of one call (default: 20m)",
    )
    parser.add_argument(
        "--max-tokens",
        type=arguments.count,
        default=MAX_TOKENS,
        metavar="N",
        help="the limit of one reply, with its thinking (default: %(default)s)",
    )


def llm(args: Namespace) -> None:
    if not (args.context and args.timeout and args.max_tokens):
        raise TailroomError("--context, --timeout and --max-tokens must be above zero", "usage")
    name = names.checked(args.name, instance=True)
    endpoint = responder.endpoint_for(args.url, args.model, args.timeout, args.max_tokens)
    answerer = responder.Answerer(finding.resolve(args.room), name, endpoint, args.context)
    print(f"Answering @{name} with the model at {endpoint.host}. Ctrl-C stops.", flush=True)
    if answerer.run() == "REVOKED":
        raise TailroomError(f"{name} was put out of the room; ask its owner", "revoked")
    print("The room has ended.")
