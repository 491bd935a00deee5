"""`setup`."""

import difflib
import json
import os
import sys
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join.agents.runtimes import base
from tailroom.join.agents.setup import jsonc
from tailroom.join.agents.setup.plan import Change, Plan


def setup_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runtime", choices=base.RUNTIMES)
    parser.add_argument("--remove", action="store_true", help="take tailroom out again")
    parser.add_argument("--dry-run", action="store_true", help="only show the changes")
    arguments.add_json(parser)


def setup(args: Namespace) -> None:
    runtime = base.named(args.runtime)
    # In full, since a runtime's PATH may not be this shell's.
    changes = Plan(runtime, os.path.abspath(sys.argv[0]), args.remove).changes
    if args.dry_run:
        lines = [line for change in changes for line in _diff(change)]
    else:
        for change in changes:
            change.apply()
        lines = [f"{'Removed' if each.after is None else 'Wrote'} {each.path}" for each in changes]
        if changes and not args.remove:
            steps = ", ".join(filter(None, (f"Restart {runtime.name}", runtime.after_setup)))
            lines.append(f"{steps}, and give it an invite or a chat file.")
    result = {
        "runtime": args.runtime,
        "dry_run": args.dry_run,
        "changed": [str(change.path) for change in changes],
    }
    output.report(args, result, "\n".join(lines) or "Nothing to change.")


def _diff(change: Change) -> list[str]:
    """Only what changes in meaning, with no context: the user's other settings may hold keys."""
    path = str(change.path)
    texts = [(text or "").lstrip("\ufeff").strip() for text in (change.before, change.after)]
    if path.endswith(".json"):
        texts = [text and json.dumps(jsonc.loads(text), indent=2) for text in texts]
    before, after = map(str.splitlines, texts)
    # A line that only gains or loses its comma is the user's own.
    old, new = ([line.removesuffix(",") for line in lines] for lines in (before, after))
    shown = [f"--- {path}", f"+++ {path}"]
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        if tag != "equal":
            shown.append(f"@@ line {new_start + 1} @@")
            shown += [f"-{line}" for line in before[start:end]]
            shown += [f"+{line}" for line in after[new_start:new_end]]
    return shown
