"""`setup`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from tailroom.cli import output
from tailroom.join.agents.runtimes import base
from tailroom.join.agents.setup import diff
from tailroom.join.agents.setup.plan import SetupPlan
from tailroom.platform import installation


def setup_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runtime", choices=base.RUNTIMES)
    parser.add_argument("--remove", action="store_true", help="take tailroom out again")
    parser.add_argument("--dry-run", action="store_true", help="only show the changes")


def setup(args: Namespace) -> None:
    runtime = base.named(args.runtime)
    # In full, since a runtime's PATH may not be this shell's.
    plan = SetupPlan(runtime.name, installation.program(os.path.abspath(sys.argv[0])), args.remove)
    runtime.set_up(plan)
    changes = plan.changes
    if args.dry_run:
        lines = [line for change in changes for line in diff.lines(change)]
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
